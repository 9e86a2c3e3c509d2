about: A self-managed vpc-cni is patched with temporary Edit access.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.33" }]
policies: [{ id: default, addons: { coredns: skip, kube-proxy: skip, vpc-cni: { version: v1.20.5-eksbuild.1 } } }]
events: [trigger: {}]
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded, addons: { vpc-cni: { result: updated, to: v1.20.5-eksbuild.1 } } }
      writes: [patch DaemonSet/aws-node]
      access:
        - CreateAccessEntry
        - AssociateAccessPolicy AmazonEKSViewPolicy
        - AssociateAccessPolicy AmazonEKSEditPolicy
        - DisassociateAccessPolicy AmazonEKSEditPolicy
