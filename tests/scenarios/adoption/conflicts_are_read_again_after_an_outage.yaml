about: A first attempt, or its clean-up, is not reconciled for two hours, and a probe is edited meanwhile. The stale conflicts do not allow an overwrite.
clusters:
  - { name: in-the-try, version: "1.33", kubernetes: &old { access: rbac, selfManaged: { coredns: v1.12.0-eksbuild.1 } } }
  - { name: in-the-clean-up, version: "1.33", kubernetes: *old }
policies: [{ id: default, addons: { coredns: { selfManaged: adopt }, vpc-cni: skip, kube-proxy: skip } }]
timing: { addonLag: 30s, addon: [2m, 2m] }
events:
  - trigger: {}
  - { at: 20s, fault: { kind: throttle, operation: eks:DescribeCluster, cluster: in-the-try, lasts: 2h } }
  - { at: 90s, fault: { kind: throttle, operation: eks:DescribeCluster, cluster: in-the-clean-up, lasts: 2h } }
  - at: 1h
    kubernetes:
      patches: &edits
        Deployment/coredns: { spec: { template: { spec: { containers: [{ name: coredns, livenessProbe: { timeoutSeconds: 20 } }] } } } }
expect:
  clusters:
    "*":
      last: { status: blocked, addons: { coredns: { result: blocked, says: [livenessProbe] } } }
      objects: *edits
