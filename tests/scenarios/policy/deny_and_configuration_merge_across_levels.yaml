about: Deny lists are combined across levels, and configuration merges key by key.
clusters:
  - { name: prod, version: "1.33", defaults: managed }
policies:
  - id: default
    addons:
      kube-proxy: skip
      coredns: skip
      vpc-cni:
        version: latest
        deny: [v1.23]
        configuration: { env: { WARM_IP_TARGET: "2", AWS_VPC_K8S_CNI_EXTERNALSNAT: "true" } }
  - id: "${prod}"
    addons:
      vpc-cni: { deny: [v1.22.4], configuration: "env: { WARM_IP_TARGET: '5' }" }
events:
  - upgrade: { to: "1.34" }
expect:
  clusters:
    prod:
      writes: [UpdateAddon vpc-cni v1.21.1-eksbuild.7]
      addons:
        vpc-cni: { configuration: { env: { WARM_IP_TARGET: "5", AWS_VPC_K8S_CNI_EXTERNALSNAT: "true" } } }
