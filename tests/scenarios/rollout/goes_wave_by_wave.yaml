about: A rollout soaks between waves, and keeps its pinned version while AWS releases another.
clusters:
  - { name: canary, version: "1.33", defaults: managed }
  - { name: prod, count: 2, version: "1.33", defaults: managed }
timing: { addon: [30s, 30s] }
policies:
  - { id: default, wave: 1, addons: { coredns: { version: latest } } }
  - { id: "${canary}", wave: 0 }
events:
  - sweep: {}
  - { at: 10m, rollout: { soak: 1h } }
  - { at: 30m, catalogue: { addon: coredns, version: v1.13.9-eksbuild.1, fits: ["1.33"] } }
expect:
  alerts: [[started rollout, 3 clusters in 2 waves], [finished]]
  clusters:
    canary: { writes: [UpdateAddon coredns v1.13.2*], noWriteAfter: 12m }
    prod-*: { writes: [UpdateAddon coredns v1.13.2*], noWriteBefore: 1h 10m, noWriteAfter: 1h 15m }
