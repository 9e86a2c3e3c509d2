about: An update that fails with nothing applied fails the run, stops the remaining add-ons, and is not retried by a sweep.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
mishaps: [{ addon: vpc-cni, ends: fails }]
events:
  - upgrade: { to: "1.34" }
  - { at: 3h, sweep: {} }
expect:
  clusters:
    prod:
      sometime:
        - status: failed
          addons:
            kube-proxy: { result: updated }
            vpc-cni: { result: failed, reason: update-failed }
            coredns: { reason: earlier-failure }
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18, UpdateAddon vpc-cni v1.21.1-eksbuild.7]
