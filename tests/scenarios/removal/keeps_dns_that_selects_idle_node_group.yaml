about: CoreDNS selects a node group that is scaled to zero while a Fargate node runs, so it is still needed.
clusters:
  - name: prod
    version: "1.34"
    nodeGroups: { workers: "1.34" }
    fargateProfiles: [karpenter]
    kubernetes:
      nodes: [{ kind: fargate, count: 1, pods: 1 }]
      # With a rolling update, a pod of the earlier template would stay on the Fargate node.
      patches: { Deployment/coredns: { spec: { strategy: { type: Recreate, rollingUpdate: null }, template: { spec: { nodeSelector: { pool: system } } } } } }
policies: [{ id: default, addons: { vpc-cni: skip, kube-proxy: skip, coredns: remove } }]
events: [{ at: 20m, trigger: {} }]
expect: { clusters: { "*": { writes: [] } } }
