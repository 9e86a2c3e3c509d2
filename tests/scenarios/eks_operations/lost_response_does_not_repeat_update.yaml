about: The response to an update is lost on every attempt, and the update is still applied once.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
faults: [{ kind: lost-reply, operation: "eks:UpdateAddon" }]
events: [upgrade: { to: "1.34" }]
expect:
  alerts: []
  clusters:
    prod:
      outcomes: [status: succeeded]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
