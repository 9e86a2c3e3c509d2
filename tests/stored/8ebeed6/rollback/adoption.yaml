about: An adoption crash-loops, so the add-on is detached from EKS and the pod template is restored.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters:
  - name: prod
    version: "1.34"
    kubernetes: { access: rbac, selfManaged: { coredns: v1.12.4-eksbuild.17 }, images: { crashing: ["coredns:v1.12.4-eksbuild.18"] } }
policies: [{ id: default, addons: { coredns: { selfManaged: adopt }, kube-proxy: skip, vpc-cni: skip } }]
events: [trigger: {}]
expect:
  alerts: [[crash-loop]]
  clusters:
    prod:
      last: { status: failed, addons: { coredns: { result: reverted, reason: crash-loop, to: v1.12.4-eksbuild.17 } } }
      writes:
        - CreateAddon coredns v1.12.4-eksbuild.18
        - DeleteAddon coredns preserve
        - CreateAddon coredns v1.12.4-eksbuild.18 OVERWRITE
        - DeleteAddon coredns preserve
        - patch Deployment/coredns
      addons: { coredns: null }
      objects: { Deployment/coredns: { status: { readyReplicas: 2 } } }
