about: An update that never ends fails at the step's timeout, with manual rollback instructions and no automatic rollback.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
mishaps: [{ addon: vpc-cni, ends: never }]
events: [upgrade: { to: "1.34" }]
expect:
  alerts: [[prod, vpc-cni]]
  clusters:
    prod:
      outcomes:
        - status: failed
          addons:
            vpc-cni: { result: failed, reason: timed-out, says: [v1.20.4-eksbuild.2, update-addon] }
            coredns: { reason: earlier-failure }
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18, UpdateAddon vpc-cni v1.21.1-eksbuild.7]
  calls: { "eks:UpdateAddon": { atMost: 2 } }
