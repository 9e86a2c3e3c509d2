about: A Kubernetes version that did not exist at build time is synced from the live catalogue.
catalogue:
  - { addon: kube-proxy, version: v1.99.2-eksbuild.4, defaultFor: ["1.99"], fits: ["1.100"] }
  - { addon: kube-proxy, version: v1.100.0-eksbuild.1, defaultFor: ["1.100"] }
  - { addon: coredns, version: v1.40.0-eksbuild.1, defaultFor: ["1.99"] }
  - { addon: coredns, version: v2.0.1-eksbuild.3, defaultFor: ["1.100"] }
  - { addon: vpc-cni, version: v1.60.0-eksbuild.1, defaultFor: ["1.99", "1.100"] }
clusters: [{ name: prod, version: "1.99", defaults: managed }]
policies: [id: default]
events: [upgrade: { to: "1.100" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { vpc-cni: { result: unchanged, reason: up-to-date } } }]
      writes: [UpdateAddon kube-proxy v1.100.0-eksbuild.1, UpdateAddon coredns v2.0.1-eksbuild.3]
