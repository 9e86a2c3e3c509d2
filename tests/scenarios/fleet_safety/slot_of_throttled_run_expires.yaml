about: EKS throttles the cluster that holds the only slot for two hours. The next cluster proceeds when the slot expires.
stack: { MaxChanging: 1 }
clusters:
  - { name: slow, version: "1.33", defaults: managed }
  - { name: next, version: "1.33", defaults: managed }
policies: [id: default]
timing: { clusterUpgrade: 2m, addon: [3m, 3m] }
events:
  - { cluster: slow, upgrade: { to: "1.34" } }
  - { at: 1m, cluster: next, upgrade: { to: "1.34" } }
  - { at: 4m, fault: { kind: throttle, operation: "eks:*", cluster: slow, lasts: 2h } }
expect:
  clusters:
    slow: { outcomes: [status: succeeded] }
    next: { outcomes: [status: succeeded], noWriteBefore: 30m, noWriteAfter: 50m }
