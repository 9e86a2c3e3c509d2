about: Cilium serves the hybrid nodes and aws-node the cloud ones. With no CNI declared, all three are synced.
stack: { KubernetesAccess: provided }
clusters:
  - name: prod
    version: "1.33"
    remoteNetworks: [10.80.0.0/16]
    kubernetes:
      access: rbac
      nodes: [{ kind: hybrid }, {}]
      cilium: {}
      patches: { DaemonSet/cilium: { spec: { template: { spec: { nodeSelector: { eks.amazonaws.com/compute-type: hybrid } } } } } }
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [status: succeeded]
      writes: [patch DaemonSet/kube-proxy, patch DaemonSet/aws-node, patch Deployment/coredns]
