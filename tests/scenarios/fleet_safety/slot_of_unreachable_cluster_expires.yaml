about: The cluster that holds the only slot becomes unreachable. The slot expires, and the next cluster proceeds without a sweep.
stack: { MaxChanging: 1 }
clusters:
  - { name: dead, version: "1.33", defaults: managed }
  - { name: next, version: "1.33", defaults: managed }
policies: [id: default]
timing: { clusterUpgrade: 2m, addon: [3m, 3m] }
events:
  - { cluster: dead, upgrade: { to: "1.34" } }
  - { at: 1m, cluster: next, upgrade: { to: "1.34" } }
  - { at: 4m, fault: { kind: denied, operation: "eks:*", cluster: dead } }
expect:
  clusters:
    dead: { last: { status: blocked, addons: { vpc-cni: { reason: access-denied } } } }
    next: { outcomes: [status: succeeded], noWriteBefore: 30m, noWriteAfter: 45m }
