about: The API server refuses connections. Three managed add-ons wait seconds for it, or once for three minutes if it was responding before.
clusters:
  - { name: always, version: "1.33", defaults: managed, kubernetes: { endpoint: refuses } }
  - { name: recently, version: "1.33", defaults: managed, kubernetes: { access: rbac } }
policies: [id: default]
timing: { clusterUpgrade: 1m, addon: [12s, 12s] }
events: [sweep: {}, { at: 9m, kubernetes: { endpoint: refuses } }, { at: 10m, upgrade: { to: "1.34" } }]
expect:
  clusters:
    "*": { last: { status: succeeded } }
    always: { noWriteAfter: 14m 30s }
    recently: { noWriteBefore: 14m, noWriteAfter: 17m 30s }
