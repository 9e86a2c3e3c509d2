about: Only Fargate nodes run. The DaemonSets select a node group that is scaled to zero, so they are still needed.
clusters:
  - name: rbac
    version: "1.34"
    nodeGroups: { workers: "1.34" }
    fargateProfiles: [karpenter]
    kubernetes:
      access: rbac
      nodes: [{ kind: fargate, count: 2, pods: 1 }]
      patches: &p
        DaemonSet/aws-node: &s { spec: { template: { spec: { nodeSelector: { eks.amazonaws.com/nodegroup: workers } } } } }
        DaemonSet/kube-proxy: *s
  - { name: grant, version: "1.34", nodeGroups: { workers: "1.34" }, fargateProfiles: [karpenter], kubernetes: { nodes: [{ kind: fargate, count: 2, pods: 1 }], patches: *p } }
policies: [{ id: default, customCni: cilium, addons: { vpc-cni: remove, kube-proxy: remove, coredns: skip } }]
events: [trigger: {}, { at: 6h, kubernetes: { nodes: [{ count: 2, labels: { eks.amazonaws.com/nodegroup: workers } }] } }]
expect: { clusters: { "*": { writes: [] } } }
