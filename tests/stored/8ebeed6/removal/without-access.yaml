about: Without Kubernetes access, a self-managed vpc-cni is imported into EKS and then deleted.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
stack: { KubernetesAccess: none }
clusters: [{ name: prod, version: "1.34", kubernetes: { nodes: 0 } }]
policies: [{ id: default, customCni: cilium, addons: { vpc-cni: remove, kube-proxy: skip, coredns: skip } }]
faults: [{ kind: server-error, operation: "eks:CreateAddon", times: 1 }]
events: [trigger: {}]
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded, addons: { vpc-cni: { result: removed, verified: false } } }
      writes: [CreateAddon vpc-cni v1.21.1-eksbuild.7 OVERWRITE, DeleteAddon vpc-cni]
      objects: { DaemonSet/aws-node: null }
