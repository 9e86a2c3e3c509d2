about: >-
  A selector moves aws-node from two nodes to two others, or excludes only an unready node. The counts are the same in the first case and
  lower in the second, and only the first is a regression. The result does not depend on whether Nodes can be read.
clusters:
  - name: swapped-pods
    version: "1.34"
    defaults: managed
    managed: &old
      vpc-cni:
        configurationValues: '{"affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[{"matchExpressions":[{"key":"pool","operator":"In","values":["old"]}]}]}}}}'
    kubernetes: { nodes: &pools [{ count: 2, labels: { pool: old } }, { count: 2, labels: { pool: new } }] }
  - { name: swapped-nodes, version: "1.34", defaults: managed, managed: *old, kubernetes: { access: rbac, nodes: *pools } }
  - { name: dead, version: "1.34", defaults: managed, kubernetes: { nodes: [{ count: 2, labels: { pool: new } }, { ready: false }] } }
policies:
  - id: default
    addons:
      kube-proxy: skip
      coredns: skip
      vpc-cni:
        configuration:
          affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms: [matchExpressions: [{ key: pool, operator: In, values: [new] }]] } } }
events: [trigger: {}]
expect:
  clusters:
    swapped-*: { outcomes: [{ status: failed, addons: { vpc-cni: { result: reverted, reason: unhealthy, says: [node-0001, node-0002] } } }] }
    dead: { outcomes: [{ status: succeeded, addons: { vpc-cni: { result: updated } } }] }
