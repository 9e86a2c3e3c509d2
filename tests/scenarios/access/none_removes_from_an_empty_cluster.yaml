about: EKS and EC2 show no compute at all, so the add-ons are adopted and deleted through EKS, and marked unverified.
stack: { KubernetesAccess: none }
clusters: [{ name: fresh, version: "1.34", exists: false, kubernetes: { nodes: 0 } }]
policies: [{ id: "${fresh}", customCni: cilium, addons: { vpc-cni: remove, kube-proxy: remove, coredns: skip } }]
events: [create: {}]
expect:
  clusters:
    fresh:
      last: { status: succeeded, addons: { vpc-cni: &gone { result: removed, verified: false }, kube-proxy: *gone } }
      addons: { vpc-cni: null, kube-proxy: null }
      objects: { DaemonSet/aws-node: null, DaemonSet/kube-proxy: null, Deployment/coredns: {} }
