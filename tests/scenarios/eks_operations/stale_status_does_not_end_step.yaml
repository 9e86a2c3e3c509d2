about: The status reads ACTIVE for a minute after each call, and the next step still waits for the update to end.
timing: { addonLag: 1m, addon: [5m, 5m] }
clusters: [{ name: prod, version: "1.33", defaults: managed, managed: { vpc-cni: { version: v1.19.6-eksbuild.7 } } }]
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  calls: { "eks:UpdateAddon": { atMost: 4 } }
  clusters:
    prod:
      outcomes: [status: succeeded]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.20.5-eksbuild.1
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
