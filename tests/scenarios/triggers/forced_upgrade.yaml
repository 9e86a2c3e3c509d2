about: An upgrade that AWS forces has no CloudTrail record, and is still synced.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
events: [upgrade: { to: "1.34", by: eks }]
expect:
  clusters:
    prod:
      outcomes: [status: succeeded]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
