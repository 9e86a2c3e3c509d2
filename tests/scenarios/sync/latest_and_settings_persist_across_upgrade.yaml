about: The newest compatible versions, external SNAT and CoreDNS tolerations come from the policy and persist across the next upgrade.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies:
  - id: "${prod}"
    addons:
      kube-proxy: { version: latest }
      vpc-cni: { version: latest, configuration: { env: { AWS_VPC_K8S_CNI_EXTERNALSNAT: "true" } } }
      coredns: { version: latest, configuration: { tolerations: [{ key: dedicated, operator: Exists }] } }
events:
  - upgrade: { to: "1.34" }
  - { at: 2h, upgrade: { to: "1.35" } }
expect:
  clusters:
    prod:
      outcomes:
        - { status: succeeded, addons: { vpc-cni: { result: updated, to: v1.23.0-eksbuild.1 } } }
        - { status: succeeded, addons: { vpc-cni: { result: unchanged, reason: up-to-date } } }
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.19
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon vpc-cni v1.22.4-eksbuild.3
        - UpdateAddon vpc-cni v1.23.0-eksbuild.1
        - UpdateAddon coredns v1.13.2-eksbuild.21
        - UpdateAddon kube-proxy v1.35.3-eksbuild.19
        - UpdateAddon coredns v1.14.3-eksbuild.14
      addons:
        vpc-cni: { configuration: { env: { AWS_VPC_K8S_CNI_EXTERNALSNAT: "true" } } }
        coredns: { configuration: { tolerations: [{ key: dedicated, operator: Exists }] } }
