about: An adoption conflicts on the image, is cleaned up, and is retried with the live replica count migrated.
clusters:
  - name: prod
    version: "1.34"
    kubernetes:
      access: rbac
      selfManaged: { coredns: v1.12.4-eksbuild.17 }
      patches: { Deployment/coredns: { spec: { replicas: 3 } } }
policies: [{ id: default, addons: { coredns: { selfManaged: adopt }, kube-proxy: skip, vpc-cni: skip } }]
timing: { clusterUpgrade: 60s, clusterCreation: 60s, addon: [6s, 6s], addonTimeout: 20s }
delivery: { native: false }
events: [trigger: {}]
expect:
  alerts: []
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { coredns: { result: updated, reason: adopted, to: v1.12.4-eksbuild.18 } } }]
      writes:
        - CreateAddon coredns v1.12.4-eksbuild.18
        - DeleteAddon coredns preserve
        - CreateAddon coredns v1.12.4-eksbuild.18 OVERWRITE
      addons: { coredns: { status: ACTIVE, configuration: { replicaCount: 3 } } }
