about: The previous version is withdrawn, so the failure is not rolled back, and the outcome reports why.
clusters: [{ name: prod, version: "1.33", defaults: managed, kubernetes: { images: { crashing: ["coredns:v1.12.4"] } } }]
policies: [{ id: default, addons: { kube-proxy: skip, vpc-cni: skip } }]
events: [catalogue: { addon: coredns, version: v1.12.1-eksbuild.2, withdrawn: true }, upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: failed, addons: { coredns: { result: failed, says: ["does not offer v1.12.1-eksbuild.2", "aws eks update-addon"] } } }]
      writes: [UpdateAddon coredns v1.12.4-eksbuild.18]
