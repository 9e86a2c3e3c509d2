about: Every recorded DeleteAddon of vpc-cni fails with no effect. After the upgrade, the removal is planned with `preserve`.
timing: { addon: [12s, 12s] }
delivery: { native: false }
runFor: 5m
clusters: [{ name: prod, version: "1.34", managed: { vpc-cni: {} }, kubernetes: { nodes: 0, access: rbac } }]
policies: [{ id: default, customCni: cilium, addons: { vpc-cni: remove, coredns: skip, kube-proxy: skip } }]
faults: [{ kind: server-error, operation: "eks:DeleteAddon", times: 100 }]
events: [trigger: {}]
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded, addons: { vpc-cni: { result: removed } } }
      writes:
        - DeleteAddon vpc-cni preserve
        - delete DaemonSet/aws-node
        - delete ServiceAccount/aws-node
        - delete ClusterRoleBinding/aws-node
        - delete ClusterRole/aws-node
      addons: { vpc-cni: null }
