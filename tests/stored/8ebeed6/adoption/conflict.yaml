about: An adoption conflicts on the image, is cleaned up, and is repeated with OVERWRITE and the live replica count.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters:
  - name: prod
    version: "1.34"
    kubernetes: { access: rbac, selfManaged: { coredns: v1.12.4-eksbuild.17 }, patches: { Deployment/coredns: { spec: { replicas: 3 } } } }
policies: [{ id: default, addons: { coredns: { selfManaged: adopt }, kube-proxy: skip, vpc-cni: skip } }]
faults: [{ kind: server-error, operation: "eks:CreateAddon", after: 1, times: 1 }]
events: [trigger: {}]
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded, addons: { coredns: { result: updated, reason: adopted, to: v1.12.4-eksbuild.18 } } }
      writes:
        - CreateAddon coredns v1.12.4-eksbuild.18
        - DeleteAddon coredns preserve
        - CreateAddon coredns v1.12.4-eksbuild.18 OVERWRITE
      addons: { coredns: { status: ACTIVE, configuration: { replicaCount: 3 } } }
