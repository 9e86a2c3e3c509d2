about: Without Kubernetes access, a node group, a tagged instance, a Fargate profile or a remote network each block a removal.
stack: { KubernetesAccess: none }
clusters:
  - { name: node-group, version: "1.34", nodeGroups: { workers: "1.34" }, kubernetes: { nodes: 0 } }
  - { name: instance, version: "1.34", nodeGroups: {}, kubernetes: { nodes: 1 } }
  - { name: fargate, version: "1.34", fargateProfiles: [default], kubernetes: { nodes: 0 } }
  - { name: hybrid, version: "1.34", remoteNetworks: [10.80.0.0/16], defaults: managed, kubernetes: { nodes: 0 } }
policies: [{ id: default, addons: { kube-proxy: remove, coredns: skip, vpc-cni: skip } }]
events: [trigger: {}]
expect:
  clusters:
    "*":
      outcomes: [{ status: blocked, addons: { kube-proxy: { result: blocked, verified: false } } }]
      writes: []
