about: Configuration that is pasted into a description, an id or a key, or indented wrongly, reaches no record, event or alert.
clusters: [{ name: prod, version: "1.34", defaults: managed }]
events:
  - putPolicy: { id: default, description: "token: hunter2" }
  - { at: 1m, putPolicy: { id: '{"token":"hunter2"}' } }
  - { at: 2m, putPolicy: { id: default, "token: hunter2": "", addons: { token: hunter2 } } }
  - { at: 3m, trigger: {} }
expect:
  secrets: [hunter2]
  alerts: [["policy (redacted) is invalid"], [policy default is invalid], [prod, blocked]]
  clusters:
    prod:
      writes: []
      last: { status: blocked, addons: { coredns: { says: ["(redacted): unknown field", "addons.token: unknown value"] } } }
