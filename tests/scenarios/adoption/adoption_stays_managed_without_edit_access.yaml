about: A failed adoption cannot be rolled back without Edit access, so the managed add-on is not deleted.
clusters:
  - name: prod
    version: "1.34"
    kubernetes:
      selfManaged: { coredns: v1.12.4-eksbuild.17 }
      images: { crashing: ["coredns:v1.12.4-eksbuild.18"] }
policies: [{ id: default, addons: { coredns: { selfManaged: adopt }, kube-proxy: skip, vpc-cni: skip } }]
timing: { clusterUpgrade: 60s, clusterCreation: 60s, addon: [6s, 6s], addonTimeout: 20s }
delivery: { native: false }
faults: [{ kind: denied, operation: "eks:AssociateAccessPolicy", after: 1 }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      last: { status: failed, addons: { coredns: { result: failed, says: [could not grant itself Edit] } } }
      writes:
        - CreateAddon coredns v1.12.4-eksbuild.18
        - DeleteAddon coredns preserve
        - CreateAddon coredns v1.12.4-eksbuild.18 OVERWRITE
