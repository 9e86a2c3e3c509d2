about: A setting is rolled back. An unrelated edit does not send it again, and an edit that corrects it is applied without a trigger.
clusters: [{ name: prod, version: "1.34", defaults: managed, kubernetes: { nodes: [{ count: 2, labels: { pool: workers } }] } }]
policies:
  - id: default
    applyOn: [policy-change]
    addons:
      vpc-cni: { configuration: { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [matchExpressions: [{ key: pool, operator: In, values: [wokers] }]] } } } } }
events:
  - trigger: {}
  - { at: 1h, putPolicy: { id: "account:111122223333", wave: 2 } }
  - at: 2h
    putPolicy:
      id: "${prod}"
      addons:
        vpc-cni: { configuration: { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [matchExpressions: [{ key: pool, operator: In, values: [workers] }]] } } } } }
expect:
  clusters:
    prod:
      sometime: [addons: { vpc-cni: { result: reverted } }, addons: { vpc-cni: { reason: settings-reverted } }]
      last: { status: succeeded, addons: { vpc-cni: { result: updated } } }
      writes: [UpdateAddon vpc-cni *, UpdateAddon vpc-cni *, UpdateAddon vpc-cni *]
