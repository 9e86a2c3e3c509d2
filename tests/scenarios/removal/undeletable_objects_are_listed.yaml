about: The Edit policy does not cover cluster roles, so they are listed, and Edit is revoked afterwards.
clusters: [{ name: prod, version: "1.34", kubernetes: { nodes: 0 } }]
policies: [{ id: "${prod}", customCni: cilium, addons: { vpc-cni: remove } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, says: [ClusterRoleBinding, aws-node], addons: { vpc-cni: { result: removed } } }]
      audit: [objects-left, "Done: delete DaemonSet aws-node, ServiceAccount aws-node (refused: ClusterRoleBinding aws-node, ClusterRole aws-node)."]
      access:
        - CreateAccessEntry
        - AssociateAccessPolicy AmazonEKSViewPolicy
        - AssociateAccessPolicy AmazonEKSEditPolicy
        - DisassociateAccessPolicy AmazonEKSEditPolicy
      objects: { DaemonSet/aws-node: null, ServiceAccount/aws-node: null, ClusterRole/aws-node: {} }
