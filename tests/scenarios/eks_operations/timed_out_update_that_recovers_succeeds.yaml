about: An EKS update times out, but the version is applied and becomes healthy, so the step succeeds.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
mishaps: [{ addon: vpc-cni, ends: fails-yet-applied, takes: 20m }]
events: [upgrade: { to: "1.34" }]
expect:
  alerts: []
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { vpc-cni: { result: updated, to: v1.21.1-eksbuild.7 } } }]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
