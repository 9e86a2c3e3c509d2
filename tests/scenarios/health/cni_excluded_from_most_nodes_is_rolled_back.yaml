about: An affinity restricts aws-node to one node of ten. Nine nodes lose their CNI, so the change is rolled back.
clusters: [{ name: prod, version: "1.34", defaults: managed, kubernetes: { nodes: [{ count: 1, labels: { pool: system } }, { count: 9, labels: { pool: workers } }] } }]
policies: [{ id: default, addons: { vpc-cni: { configuration: { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [matchExpressions: [{ key: pool, operator: In, values: [system, wokers] }]] } } } } } } }]
events: [trigger: {}]
expect:
  clusters: { prod: { objects: { DaemonSet/aws-node: { status: { numberReady: 10 } } } } }
