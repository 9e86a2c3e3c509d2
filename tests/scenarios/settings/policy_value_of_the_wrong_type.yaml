about: A policy value that the schema rejects blocks before any write, and no record contains its text.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [{ id: default, addons: { coredns: { configuration: { replicaCount: hunter2 } } } }]
events: [upgrade: { to: "1.34" }]
expect:
  secrets: [hunter2]
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { coredns: { reason: invalid-configuration, says: [replicaCount] } } }]
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18, UpdateAddon vpc-cni v1.21.1-eksbuild.7]
