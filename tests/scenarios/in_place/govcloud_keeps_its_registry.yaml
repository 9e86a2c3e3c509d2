about: In GovCloud the token, the access policies and the registry all belong to that partition.
region: us-gov-west-1
clusters: [{ name: prod, version: "1.33" }]
policies: [{ id: default, addons: { vpc-cni: skip, kube-proxy: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { coredns: { result: updated, verified: true } } }]
      objects:
        Deployment/coredns:
          spec: { template: { spec: { containers: [image: "013241004608.dkr.ecr.us-gov-west-1.amazonaws.com/eks/coredns:v1.12.4-eksbuild.18"] } } }
