about: Another tool downgrades CoreDNS after the sync, through EKS or its image tag. Hourly sweeps with schedule in applyOn block instead of reapplying.
runFor: 4h
sweepEvery: 1h
clusters: [{ name: managed, version: "1.33", defaults: managed }, { name: self-managed, version: "1.33" }]
policies: [{ id: default, applyOn: [upgrade, schedule], addons: { vpc-cni: skip, kube-proxy: skip } }]
events:
  - upgrade: { to: "1.34" }
  - { at: 30m, cluster: managed, updateAddon: { addonName: coredns, addonVersion: v1.12.1-eksbuild.2 } }
  - at: 30m
    cluster: self-managed
    kubernetes:
      patches: { Deployment/coredns: { spec: { template: { spec: { containers: [{ name: coredns, image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/eks/coredns:v1.12.1-eksbuild.2" }] } } } } }
expect:
  clusters:
    "*":
      last: { status: blocked, addons: { coredns: { result: blocked, reason: version-lowered } } }
      writes: ["*coredns*"]
