about: A version map with no entry for the new Kubernetes version blocks that add-on.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [{ id: default, addons: { coredns: { version: { "1.33": default } } } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { coredns: { reason: no-version-for-kubernetes, says: ["1.34"] } } }]
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18, UpdateAddon vpc-cni v1.21.1-eksbuild.7]
