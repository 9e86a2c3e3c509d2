about: A selector excludes aws-node from the nodes that have migrated to Cilium. Every node has a CNI, so the change is not rolled back.
clusters: [{ name: prod, version: "1.34", defaults: managed, kubernetes: { cilium: {}, nodes: [{ count: 2, labels: { cni: aws } }, { count: 2, labels: { cni: cilium } }] } }]
policies:
  - id: "${prod}"
    addons:
      vpc-cni: { configuration: { affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [matchExpressions: [{ key: cni, operator: NotIn, values: [cilium] }]] } } } } }
events: [trigger: {}]
expect: { clusters: { prod: { last: { status: succeeded } } } }
