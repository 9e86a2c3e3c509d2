about: No cluster currently has a node. A node group, a Fargate profile or a remote network blocks removal on an old cluster, but not on a new one.
clusters:
  - { name: old-group, version: "1.34", nodeGroups: { workers: "1.34" }, kubernetes: &empty { nodes: 0, access: rbac } }
  - { name: old-fargate, version: "1.34", fargateProfiles: [jobs], kubernetes: { nodes: 0 } }
  - { name: old-hybrid, version: "1.34", remoteNetworks: [10.80.0.0/16], kubernetes: *empty }
  - { name: fresh, version: "1.34", exists: false, nodeGroups: { workers: "1.34" }, kubernetes: *empty }
policies: [{ id: default, customCni: cilium, addons: { vpc-cni: remove, kube-proxy: remove, coredns: remove } }]
events: [{ cluster: old-*, trigger: {} }, { cluster: fresh, create: {} }]
expect:
  clusters:
    old-*:
      last: { addons: { vpc-cni: &kept { result: blocked, reason: still-in-use, says: [scaled to zero] }, kube-proxy: *kept, coredns: *kept } }
      writes: []
    fresh: { objects: { DaemonSet/aws-node: null, DaemonSet/kube-proxy: null, Deployment/coredns: null } }
