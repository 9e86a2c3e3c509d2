about: A version map replaces the inherited one entirely, so the inherited "*" does not supply missing entries.
clusters:
  - { name: inherits, version: "1.33", defaults: managed }
  - { name: replaces, version: "1.33", defaults: managed }
policies:
  - { id: default, addons: { kube-proxy: skip, vpc-cni: skip, coredns: { version: { "*": latest } } } }
  - { id: "${replaces}", addons: { coredns: { version: { "1.33": default } } } }
events:
  - upgrade: { to: "1.34" }
expect:
  clusters:
    inherits: { writes: [UpdateAddon coredns v1.13.2-eksbuild.21] }
    replaces:
      writes: []
      last: { status: blocked, addons: { coredns: { reason: no-version-for-kubernetes } } }
