about: A period of 409s and a period of 429s delay the run without failing it.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
faults:
  - { kind: conflict, operation: "eks:UpdateAddon", times: 3 }
events:
  - upgrade: { to: "1.34" }
  - { at: 14m, fault: { kind: throttle, operation: "eks:*", lasts: 90m } }
expect:
  alerts: []
  clusters:
    prod:
      outcomes: [status: succeeded]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
