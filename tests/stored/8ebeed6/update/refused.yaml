about: IAM refuses one write and the role of another, an admission webhook refuses a third, and RBAC a fourth.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters:
  - { name: iam, version: "1.34", managed: { coredns: { version: v1.12.1-eksbuild.2 } }, kubernetes: { access: rbac } }
  - name: pass-role
    version: "1.34"
    managed: { coredns: { version: v1.12.1-eksbuild.2, serviceAccountRoleArn: "arn:aws:iam::111122223333:role/dns" } }
    kubernetes: { access: rbac }
  - { name: webhook, version: "1.34", kubernetes: { access: rbac, selfManaged: &old { coredns: v1.12.1-eksbuild.2 }, protected: [Deployment/coredns] } }
  - { name: rbac, version: "1.34", kubernetes: { access: rbac, selfManaged: *old } }
stack: { KubernetesAccess: provided }
policies: [{ id: default, addons: { kube-proxy: skip, vpc-cni: skip } }]
faults:
  - { kind: denied, operation: "eks:UpdateAddon", cluster: iam }
  - { kind: denied, operation: "kubernetes:patch", cluster: rbac }
events: [trigger: {}]
expect:
  clusters:
    iam: { writes: [], last: { status: blocked, addons: { coredns: { reason: access-denied } } } }
    pass-role: { writes: [], last: { status: blocked, addons: { coredns: { reason: role-not-passable } } } }
    webhook: { writes: [], last: { status: blocked, addons: { coredns: { reason: refused } } } }
    rbac: { writes: [], last: { status: blocked, addons: { coredns: { reason: no-kubernetes-access } } } }
