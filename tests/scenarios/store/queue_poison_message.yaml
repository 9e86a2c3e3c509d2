about: An unparseable message reaches the dead-letter queue, also after a redrive, and delays no cluster.
timing: { clusterUpgrade: 1m, addon: [12s, 15s] }
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
events:
  - message: not a wake-up
  - upgrade: { to: "1.34" }
  - { at: 2h, redrive: {} }
expect:
  deadLetters: 1
  clusters:
    prod: { outcomes: [status: succeeded], noWriteAfter: 5m }
