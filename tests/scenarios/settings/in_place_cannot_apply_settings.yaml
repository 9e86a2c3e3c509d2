about: Changing image tags cannot apply a configuration, or a pin in another minor version. Each blocks and suggests adopt.
clusters: [{ name: prod, version: "1.33" }]
policies:
  - id: "${prod}"
    addons: { vpc-cni: { version: v1.21.1-eksbuild.7 }, coredns: { configuration: { replicaCount: 3 } } }
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes:
        - status: blocked
          addons: { vpc-cni: &blocked { result: blocked, reason: needs-adoption, says: [adopt] }, coredns: *blocked }
      writes: []
