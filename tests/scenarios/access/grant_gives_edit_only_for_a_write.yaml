about: In grant mode a cluster gets View, and Edit only while a patch needs it. A cluster that is only observed gets nothing.
clusters:
  - { name: self-managed, version: "1.33" }
  - { name: managed, version: "1.33", defaults: managed }
  - { name: observed, version: "1.33" }
policies:
  - { id: default, addons: { vpc-cni: skip, coredns: skip } }
  - { id: "${observed}", mode: observe }
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    self-managed:
      writes: [patch DaemonSet/kube-proxy]
      access:
        - CreateAccessEntry
        - AssociateAccessPolicy AmazonEKSViewPolicy
        - AssociateAccessPolicy AmazonEKSEditPolicy
        - DisassociateAccessPolicy AmazonEKSEditPolicy
    managed:
      outcomes: [{ addons: { kube-proxy: { result: updated, verified: true } } }]
      access: [CreateAccessEntry, AssociateAccessPolicy AmazonEKSViewPolicy]
    observed: { writes: [], access: [] }
