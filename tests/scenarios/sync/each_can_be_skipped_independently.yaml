about: Skipping any one of the three leaves the other two synced.
clusters:
  - { name: no-proxy, version: "1.33", defaults: managed }
  - { name: no-cni, version: "1.33", defaults: managed }
  - { name: no-dns, version: "1.33", defaults: managed }
policies:
  - { id: "${no-proxy}", addons: { kube-proxy: skip } }
  - { id: "${no-cni}", addons: { vpc-cni: skip } }
  - { id: "${no-dns}", addons: { coredns: skip } }
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    no-proxy:
      outcomes: [{ status: succeeded, addons: { kube-proxy: { result: skipped, reason: skipped-by-policy } } }]
      writes: [UpdateAddon vpc-cni v1.21.1-eksbuild.7, UpdateAddon coredns v1.12.4-eksbuild.18]
    no-cni:
      outcomes: [{ status: succeeded, addons: { vpc-cni: { result: skipped, reason: skipped-by-policy } } }]
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18, UpdateAddon coredns v1.12.4-eksbuild.18]
    no-dns:
      outcomes: [{ status: succeeded, addons: { coredns: { result: skipped, reason: skipped-by-policy } } }]
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18, UpdateAddon vpc-cni v1.21.1-eksbuild.7]
