about: An adoption installs a version that crashes, so the managed add-on is deleted with preserve and the pod template is restored.
clusters:
  - name: prod
    version: "1.34"
    kubernetes:
      access: rbac
      selfManaged: { coredns: v1.12.4-eksbuild.17 }
      # A field that is newer than the Kubernetes types that the engine is built with.
      patches: { Deployment/coredns: &newer { spec: { template: { spec: { hostnameOverride: dns } } } } }
      images: { crashing: ["coredns:v1.12.4-eksbuild.18"] }
policies: [{ id: default, addons: { coredns: { selfManaged: adopt }, kube-proxy: skip, vpc-cni: skip } }]
timing: { clusterUpgrade: 60s, clusterCreation: 60s, addon: [6s, 6s], addonTimeout: 20s }
delivery: { native: false }
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: failed, addons: { coredns: { result: reverted, reason: crash-loop, to: v1.12.4-eksbuild.17 } } }]
      writes:
        - CreateAddon coredns v1.12.4-eksbuild.18
        - DeleteAddon coredns preserve
        - CreateAddon coredns v1.12.4-eksbuild.18 OVERWRITE
        - DeleteAddon coredns preserve
        - patch Deployment/coredns
      addons: { coredns: null }
      objects: { Deployment/coredns: *newer }
