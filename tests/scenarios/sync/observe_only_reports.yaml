about: Terraform owns CoreDNS, so its drift is reported and not corrected.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [{ id: default, addons: { coredns: observe, vpc-cni: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { coredns: { reason: drift, says: [v1.12.4-eksbuild.18] } } }]
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18]
