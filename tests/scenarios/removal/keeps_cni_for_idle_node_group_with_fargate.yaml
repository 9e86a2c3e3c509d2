about: Only Fargate nodes are running. aws-node serves none of them, but the node group needs it when it scales up.
clusters:
  - { name: prod, version: "1.34", nodeGroups: { workers: "1.34" }, kubernetes: { access: rbac, nodes: [{ kind: fargate, count: 2 }] } }
policies: [{ id: default, customCni: cilium, addons: { vpc-cni: remove } }]
events: [trigger: {}]
expect:
  clusters:
    prod: { last: { addons: { vpc-cni: { result: blocked, reason: still-in-use, says: [workers] } } }, writes: [] }
