about: kube-proxy's tags contain -minimal up to 1.33 and not from 1.34. Each upgrade uses the tag that exists.
clusters: [{ name: to-33, version: "1.32" }, { name: to-34, version: "1.33" }]
policies: [{ id: default, addons: { vpc-cni: skip, coredns: skip } }]
events:
  - { cluster: to-33, upgrade: { to: "1.33" } }
  - { cluster: to-34, upgrade: { to: "1.34" } }
expect:
  clusters:
    "*":
      outcomes: [{ status: succeeded, addons: { kube-proxy: { result: updated, verified: true } } }]
      writes: [patch DaemonSet/kube-proxy]
    to-33:
      objects: { DaemonSet/kube-proxy: { spec: { template: { spec: { containers: [image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/eks/kube-proxy:v1.33.10-minimal-eksbuild.18"] } } } } }
    to-34:
      objects: { DaemonSet/kube-proxy: { spec: { template: { spec: { containers: [image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/eks/kube-proxy:v1.34.6-eksbuild.18"] } } } } }
