about: The hub and a member create their access entries if EKS sends eks:username and eks:kubernetesGroups empty.
unsetConditionKeys: empty
stack: { MemberAccounts: "444455556666" }
clusters:
  - { name: hub, version: "1.33" }
  - { name: member, version: "1.33", account: "444455556666" }
policies:
  - { id: default, addons: { vpc-cni: skip, coredns: skip } }
events:
  - { cluster: hub, upgrade: { to: "1.34" } }
  - { cluster: member, upgrade: { to: "1.34" } }
expect:
  clusters:
    "*":
      writes: [patch DaemonSet/kube-proxy]
      access:
        - CreateAccessEntry
        - AssociateAccessPolicy AmazonEKSViewPolicy
        - AssociateAccessPolicy AmazonEKSEditPolicy
        - DisassociateAccessPolicy AmazonEKSEditPolicy
