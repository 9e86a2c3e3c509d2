about: The new CoreDNS crashes, and so does the new CNI's init container. Each is rolled back to its previous images.
clusters: [{ name: prod, version: "1.33", kubernetes: { images: { crashing: ["coredns:v1.12.4", "cni-init:v1.20.5"] } } }]
policies: [{ id: default, order: parallel, addons: { kube-proxy: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: failed, addons: { coredns: &back { result: reverted, reason: crash-loop }, vpc-cni: *back } }]
      noWriteAfter: 18m
      objects:
        Deployment/coredns:
          spec: { template: { spec: { containers: [image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/eks/coredns:v1.12.1-eksbuild.2"] } } }
          status: { replicas: 2, readyReplicas: 2 }
        DaemonSet/aws-node:
          spec: { template: { spec: { initContainers: [image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/amazon-k8s-cni-init:v1.20.4-eksbuild.2"] } } }
          status: { numberReady: 2 }
