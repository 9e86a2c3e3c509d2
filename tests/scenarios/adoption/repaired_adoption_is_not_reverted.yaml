about: A user edits a failed adoption during a pause. The rollback does not overwrite the edit, and the add-on stays managed.
clusters:
  - name: prod
    version: "1.34"
    kubernetes:
      access: rbac
      selfManaged: { coredns: v1.12.4-eksbuild.17 }
      images: { crashing: ["coredns:v1.12.4-eksbuild.18"] }
policies: [{ id: default, addons: { coredns: { selfManaged: adopt }, kube-proxy: skip, vpc-cni: skip } }]
timing: { clusterUpgrade: 60s, clusterCreation: 60s, addon: [6s, 6s], addonTimeout: 20s }
delivery: { native: false }
events:
  - trigger: {}
  - { at: 90s, pause: all }
  - at: 20m
    kubernetes:
      patches: { Deployment/coredns: { spec: { template: { spec: { containers: [{ name: coredns, env: [{ name: MENDED, value: "yes" }] }] } } } } }
  - { at: 25m, resume: all }
expect:
  clusters:
    prod:
      last: { status: failed, addons: { coredns: { result: failed, says: [Someone else has changed] } } }
      writes:
        - CreateAddon coredns v1.12.4-eksbuild.18
        - DeleteAddon coredns preserve
        - CreateAddon coredns v1.12.4-eksbuild.18 OVERWRITE
