about: A stop lets the step in progress finish, and starts no other, even on the next cluster in the queue.
stack: { MaxChanging: 1 }
clusters:
  - { name: canary, version: "1.33", defaults: managed }
  - { name: prod, count: 3, version: "1.33", defaults: managed }
timing: { addon: [10m, 10m] }
policies:
  - { id: default, wave: 1, addons: { coredns: { version: latest } } }
  - { id: "${canary}", wave: 0 }
events: [sweep: {}, { at: 10m, rollout: { soak: 0s } }, { at: 25m, stopRollout: {} }]
expect:
  alerts: [[started rollout], [operator stopped it]]
  fleet:
    - { write: UpdateAddon coredns *, clusters: { atLeast: 2, atMost: 2 } }
    - { last: { status: succeeded, addons: { coredns: { reason: not-in-run } } }, clusters: { atLeast: 2 } }
