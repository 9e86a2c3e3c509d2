about: A version above the new default is not changed, and is recorded as ahead.
clusters: [{ name: prod, version: "1.33", defaults: managed, managed: { coredns: { version: v1.13.2-eksbuild.21 } } }]
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { coredns: { result: unchanged, reason: ahead } } }]
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18, UpdateAddon vpc-cni v1.21.1-eksbuild.7]
