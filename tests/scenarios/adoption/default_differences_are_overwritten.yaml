about: The running versions are not available in EKS, so NONE conflicts only on tags and labels. Only then is OVERWRITE used.
clusters:
  - name: prod
    version: "1.33"
    kubernetes: { selfManaged: { vpc-cni: v1.20.1-eksbuild.1, coredns: v1.12.0-eksbuild.1, kube-proxy: v1.33.0-minimal-eksbuild.2 } }
policies: [{ id: default, addons: { vpc-cni: &adopt { selfManaged: adopt }, coredns: *adopt, kube-proxy: *adopt } }]
events: [trigger: {}]
expect:
  alerts: []
  calls: { "eks:CreateAddon": { atLeast: 6, atMost: 6 } }
  clusters:
    prod:
      outcomes:
        - status: succeeded
          addons:
            kube-proxy: { result: updated, to: v1.33.10-eksbuild.18 }
            vpc-cni: { result: updated, to: v1.20.4-eksbuild.2 }
            coredns: { result: updated, to: v1.12.1-eksbuild.2 }
      addons: { vpc-cni: &active { status: ACTIVE }, coredns: *active, kube-proxy: *active }
