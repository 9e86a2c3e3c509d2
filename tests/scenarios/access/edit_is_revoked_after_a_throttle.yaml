about: The call that revokes Edit is throttled as the run ends. It is retried without waiting for a sweep.
clusters: [{ name: prod, version: "1.33" }]
policies: [{ id: default, addons: { vpc-cni: skip, kube-proxy: skip } }]
faults: [{ kind: throttle, operation: eks:DisassociateAccessPolicy, times: 2 }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      access:
        - CreateAccessEntry
        - AssociateAccessPolicy AmazonEKSViewPolicy
        - AssociateAccessPolicy AmazonEKSEditPolicy
        - DisassociateAccessPolicy AmazonEKSEditPolicy
