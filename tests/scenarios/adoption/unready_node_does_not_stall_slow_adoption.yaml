about: The first poll precedes EKS's change to the workload, and one node is unready. The rollout's progress is still tracked for the timeout.
clusters:
  - name: prod
    version: "1.33"
    kubernetes: { access: rbac, selfManaged: { vpc-cni: v1.20.1-eksbuild.1 }, nodes: [{ count: 18 }, { ready: false }] }
policies: [{ id: default, addons: { vpc-cni: { selfManaged: adopt, timeout: 40s }, coredns: skip, kube-proxy: skip } }]
timing: { addon: [12s, 12s], addonLag: 10s }
mishaps: [{ addon: vpc-cni, times: 2, takes: 12s }, { addon: vpc-cni, ends: succeeds, takes: 2m }]
events: [trigger: {}]
expect:
  clusters:
    prod: { outcomes: [{ status: succeeded, addons: { vpc-cni: { reason: adopted } } }] }
