about: The first wave fails and is rolled back, so the second never starts.
clusters:
  - { name: canary, version: "1.33", defaults: managed, kubernetes: { images: { crashing: ["coredns:v1.13"] } } }
  - { name: prod, version: "1.33", defaults: managed }
timing: { addon: [30s, 30s] }
policies:
  - { id: default, wave: 1, addons: { coredns: { version: latest } } }
  - { id: "${canary}", wave: 0 }
events: [sweep: {}, { at: 10m, rollout: { soak: 1m } }]
expect:
  alerts: [[started rollout], [canary, reverted], [stopped, canary, coredns reverted]]
  clusters:
    canary: { last: { status: failed } }
    prod: { writes: [] }
