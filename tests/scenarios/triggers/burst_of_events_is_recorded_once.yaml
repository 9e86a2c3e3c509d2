about: Of five heartbeats, the first is stored, the next three arrive within a minute of it, and the last is stored again.
clusters: [{ name: prod, version: "1.34", account: "444455556666" }]
stack: { MemberAccounts: "444455556666" }
events:
  - heartbeat: {}
  - { at: 10s, heartbeat: {} }
  - { at: 20s, heartbeat: {} }
  - { at: 30s, heartbeat: {} }
  - { at: 70s, heartbeat: {} }
expect:
  calls: { "dynamodb:PutItem": { atLeast: 4, atMost: 4 } }
  clusters:
    prod: { writes: [] }
