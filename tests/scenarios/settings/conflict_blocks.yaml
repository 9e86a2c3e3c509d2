about: EKS reports a conflict with a manual edit. The add-on is blocked, the field is named, and nothing is overwritten.
clusters:
  - name: prod
    version: "1.33"
    defaults: managed
policies: [id: default]
mishaps: [{ addon: vpc-cni, conflict: 'DaemonSet.apps aws-node - .spec.template.spec.containers[name="aws-node"].env[name="WARM_ENI_TARGET"].value' }]
events:
  - upgrade: { to: "1.34" }
expect:
  clusters:
    prod:
      outcomes:
        - status: blocked
          addons:
            vpc-cni: { result: blocked, reason: conflict, says: [WARM_ENI_TARGET] }
            coredns: { result: updated }
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
      addons: { vpc-cni: { addonVersion: v1.20.4-eksbuild.2 } }
