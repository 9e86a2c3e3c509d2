about: The stack never contacts Kubernetes. EKS reports that aws-node is missing, so an upgrade updates only coredns and kube-proxy.
stack: { KubernetesAccess: none }
clusters: [{ name: prod, version: "1.33", defaults: managed, kubernetes: { calico: full } }]
policies: [id: default]
events: [kubernetes: { delete: [DaemonSet/aws-node] }, { at: 1h, upgrade: { to: "1.34" } }]
expect:
  clusters:
    prod:
      last: { addons: { vpc-cni: { result: skipped, reason: parked, says: [K8sResourceNotFound] } } }
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18, UpdateAddon coredns v1.12.4-eksbuild.18]
