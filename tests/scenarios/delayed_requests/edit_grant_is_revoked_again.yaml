about: An AssociateAccessPolicy request for Edit that arrives after the run has revoked Edit is revoked again.
clusters: [{ name: prod, version: "1.33", kubernetes: { selfManaged: { coredns: v1.11.4-eksbuild.40 } } }]
policies: [id: default]
faults: [{ kind: slow, operation: "eks:AssociateAccessPolicy", delay: 30s, after: 1, times: 1 }]
events: [trigger: {}, { at: 1h, sweep: {} }]
expect:
  clusters:
    prod:
      writes: [patch Deployment/coredns]
      access:
        - CreateAccessEntry
        - AssociateAccessPolicy AmazonEKSViewPolicy
        - AssociateAccessPolicy AmazonEKSEditPolicy
        - DisassociateAccessPolicy AmazonEKSEditPolicy
        - AssociateAccessPolicy AmazonEKSEditPolicy
        - DisassociateAccessPolicy AmazonEKSEditPolicy
