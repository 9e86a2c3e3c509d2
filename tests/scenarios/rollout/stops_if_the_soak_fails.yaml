about: The first wave starts crashing during the soak, so the second never starts.
clusters:
  - { name: canary, version: "1.33", defaults: managed }
  - { name: prod, version: "1.33", defaults: managed }
timing: { addon: [30s, 30s] }
policies:
  - { id: default, wave: 1, addons: { coredns: { version: latest } } }
  - { id: "${canary}", wave: 0 }
events:
  - sweep: {}
  - { at: 10m, rollout: { soak: 1h } }
  - { at: 40m, cluster: canary, kubernetes: { images: { crashing: ["coredns:v1.13"] } } }
expect:
  alerts: [[started rollout], [stopped, After the soak]]
  clusters:
    prod: { writes: [] }
