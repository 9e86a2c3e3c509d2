about: The EKS default aws-node has a Helm label but belongs to no release. It is synced within its minor version, and the agent keeps its tag.
clusters: [{ name: prod, version: "1.33" }]
policies: [{ id: default, addons: { kube-proxy: skip, coredns: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { vpc-cni: { result: updated, reason: in-place-limit, says: [adopt] } } }]
      writes: [patch DaemonSet/aws-node]
      objects:
        DaemonSet/aws-node:
          metadata: { labels: { app.kubernetes.io/managed-by: Helm } }
          spec:
            template:
              spec:
                initContainers: [image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/amazon-k8s-cni-init:v1.20.5-eksbuild.1"]
                containers:
                  - image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/amazon-k8s-cni:v1.20.5-eksbuild.1"
                  - image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/amazon/aws-network-policy-agent:v1.2.7-eksbuild.1"
