about: The rollback also fails. The manual instructions name the previous version, and not the one that failed.
clusters: [{ name: prod, version: "1.33", defaults: managed, kubernetes: { images: { crashing: ["coredns:v1.12.4"] } } }]
policies: [{ id: default, addons: { kube-proxy: skip, vpc-cni: skip } }]
mishaps: [{ addon: coredns, version: v1.12.1-eksbuild.2, ends: fails }]
events: [upgrade: { to: "1.34" }]
expect:
  secrets: [--addon-version v1.12.4-eksbuild.18]
  clusters:
    prod:
      outcomes: [{ status: failed, addons: { coredns: { result: failed, says: [The revert failed too, --addon-version v1.12.1-eksbuild.2] } } }]
