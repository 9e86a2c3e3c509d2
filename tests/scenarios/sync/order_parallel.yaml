about: In parallel order the three updates start together.
timing: { addon: [10m, 10m] }
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [{ id: default, order: parallel }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [status: succeeded]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
      noWriteAfter: 20m
