about: Every event is lost, and the next sweep starts the run.
delivery: { lost: 1 }
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
events:
  - upgrade: { to: "1.34" }
  - { at: 1h, sweep: {} }
expect:
  clusters:
    prod:
      outcomes: [status: succeeded]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
      noWriteBefore: 1h
