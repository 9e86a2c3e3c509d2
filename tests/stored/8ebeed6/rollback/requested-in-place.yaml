about: An operator asks for the rollback of a patch, which uses the stored undo item.
timing: { addon: [12s, 12s] }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34", kubernetes: { access: rbac, selfManaged: { coredns: v1.12.1-eksbuild.2 } } }]
policies: [{ id: default, addons: { kube-proxy: skip, vpc-cni: skip } }]
events: [trigger: {}, { at: 5m, revert: {} }]
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded, addons: { coredns: { reason: reverted-on-request, to: v1.12.1-eksbuild.2 } } }
      writes: [patch Deployment/coredns, patch Deployment/coredns]
