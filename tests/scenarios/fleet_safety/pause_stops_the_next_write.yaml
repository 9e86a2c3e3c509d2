about: A pause lets the update in progress finish and suspends the rest until a resume.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
timing: { clusterUpgrade: 2m, addon: [5m, 5m] }
events:
  - upgrade: { to: "1.34" }
  - { at: 4m, pause: "account:111122223333" }
  - { at: 1h, sweep: {} }
expect:
  clusters:
    prod:
      last: { status: waiting, addons: { kube-proxy: { result: updated }, vpc-cni: { reason: paused }, coredns: { reason: paused } } }
      writes: [UpdateAddon kube-proxy *]
