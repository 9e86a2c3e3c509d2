about: A pause suspends a run before its next write, and the run finishes once the pause is removed.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
mishaps: [{ addon: kube-proxy, takes: 10m }]
events:
  - upgrade: { to: "1.34" }
  - { at: 18m, putPolicy: { id: default, mode: paused } }
  - { at: 30h, putPolicy: { id: default } }
expect:
  calls: { "eks:*": { atMost: 300 } }
  clusters:
    prod:
      sometime: [{ status: waiting, addons: { vpc-cni: { reason: paused } } }]
      outcomes: [status: succeeded]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
