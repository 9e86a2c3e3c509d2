about: Cilium serves every node and aws-node is disabled, so remove deletes it.
stack: { KubernetesAccess: provided }
clusters:
  - name: prod
    version: "1.34"
    kubernetes:
      access: rbac
      cilium: {}
      patches: { DaemonSet/aws-node: { spec: { template: { spec: { nodeSelector: { parked: "true" } } } } } }
policies: [{ id: "${prod}", customCni: cilium, addons: { vpc-cni: remove } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, findings: [], addons: { vpc-cni: { result: removed, verified: true } } }]
      writes: [delete */aws-node, delete */aws-node, delete */aws-node, delete */aws-node]
      objects: { DaemonSet/aws-node: null, DaemonSet/cilium: {}, ConfigMap/amazon-vpc-cni: {} }
