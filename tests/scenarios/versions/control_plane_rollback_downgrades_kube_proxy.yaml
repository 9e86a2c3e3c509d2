about: After a control-plane rollback, kube-proxy is downgraded to a compatible version, and compatible add-ons are not changed.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
events:
  - upgrade: { to: "1.34" }
  - { at: 3h, upgrade: { to: "1.33" } }
expect:
  clusters:
    prod:
      outcomes:
        - status: succeeded
        - status: succeeded
          addons:
            kube-proxy: { result: updated, from: v1.34.6-eksbuild.18, to: v1.33.10-eksbuild.18 }
            vpc-cni: { result: unchanged }
            coredns: { result: unchanged }
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
        - UpdateAddon kube-proxy v1.33.10-eksbuild.18
