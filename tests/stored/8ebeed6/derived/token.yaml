about: An installation, a version update with a role, and a configuration update each fail once with no effect.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
stack: { PassableRoles: "arn:aws:iam::111122223333:role/cni" }
clusters:
  - name: prod
    version: "1.34"
    managed: { coredns: {}, vpc-cni: { version: v1.21.0-eksbuild.4, serviceAccountRoleArn: "arn:aws:iam::111122223333:role/cni" } }
    kubernetes: { access: rbac, selfManaged: { kube-proxy: absent } }
policies:
  - id: default
    order: parallel
    addons: { kube-proxy: ensure, coredns: { conflicts: overwrite, configuration: { replicaCount: 3, podLabels: { team: dns } } } }
faults: [{ kind: server-error, operation: "eks:*ateAddon", times: 3 }]
events: [trigger: {}]
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded, addons: { kube-proxy: { result: installed }, vpc-cni: { result: updated }, coredns: { result: updated } } }
      writes: ["*", "*", "*"]
