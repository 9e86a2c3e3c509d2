about: In China every host ends in .cn. A sync preserves the host, and an adoption recognises it as AWS's registry.
region: cn-northwest-1
clusters: [{ name: prod, version: "1.33" }]
policies: [{ id: default, addons: { vpc-cni: skip, kube-proxy: { selfManaged: adopt } } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { coredns: { result: updated, verified: true }, kube-proxy: { result: updated } } }]
      objects:
        Deployment/coredns:
          spec: { template: { spec: { containers: [image: "961992271922.dkr.ecr.cn-northwest-1.amazonaws.com.cn/eks/coredns:v1.12.4-eksbuild.18"] } } }
