about: Deleting a cluster while a step is in progress ends the run with no alert and no further write.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
mishaps: [{ addon: kube-proxy, takes: 20m }]
events:
  - upgrade: { to: "1.34" }
  - { at: 20m, delete: {} }
  - { at: 2h, sweep: {} }
expect:
  alerts: []
  fleet: [{ last: { status: failed }, clusters: { atMost: 0 } }]
  clusters:
    prod: { writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18] }
