about: After a cluster upgrade, vpc-cni is updated through two minor versions with its role and configuration.
timing: { clusterLag: 0s, clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
stack: { PassableRoles: "arn:aws:iam::111122223333:role/cni" }
clusters:
  - name: prod
    version: "1.33"
    managed: { vpc-cni: { version: v1.19.6-eksbuild.7, serviceAccountRoleArn: &role "arn:aws:iam::111122223333:role/cni" } }
policies: [{ id: default, addons: { coredns: skip, kube-proxy: skip, vpc-cni: { configuration: &values { env: { WARM_IP_TARGET: "5" } } } } }]
events: [upgrade: { to: "1.34" }]
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded, addons: { vpc-cni: { result: updated, from: v1.19.6-eksbuild.7, to: v1.21.1-eksbuild.7 } } }
      writes: [UpdateAddon vpc-cni v1.20.*, UpdateAddon vpc-cni v1.21.1-eksbuild.7]
      addons: { vpc-cni: { status: ACTIVE, serviceAccountRoleArn: *role, configuration: *values } }
