about: >-
  Old clusters with no security groups of their own and outdated add-ons come under management, and later leave it. Neither sweeps nor
  policy edits write to them.
clusters:
  - { name: managed, version: "1.33", defaults: managed, securityGroupIds: [], managed: { coredns: { version: v1.11.4-eksbuild.40 } } }
  - { name: self-managed, version: "1.33", securityGroupIds: [], kubernetes: { selfManaged: { coredns: v1.11.4-eksbuild.40 } } }
events:
  - sweep: {}
  - { at: 10m, putPolicy: { id: default } }
  - { at: 1h, sweep: {} }
  - { at: 2h, deletePolicy: default }
  - { at: 3h, sweep: {} }
expect:
  alerts: []
  clusters:
    "*": { writes: [] }
    managed: { addons: { coredns: { addonVersion: v1.11.4-eksbuild.40, status: ACTIVE } } }
