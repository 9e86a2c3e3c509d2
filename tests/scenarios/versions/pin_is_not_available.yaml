about: A pin that is not available for the cluster blocks and lists the available versions. Correcting the pin completes the run.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [{ id: "${prod}", addons: { coredns: { version: v1.14.3-eksbuild.3 } } }]
events:
  - upgrade: { to: "1.34" }
  - { at: 3h, putPolicy: { id: "${prod}", addons: { coredns: { version: v1.13.2-eksbuild.21 } } } }
expect:
  clusters:
    prod:
      sometime:
        - status: blocked
          addons: { coredns: { result: blocked, reason: version-not-offered, says: [v1.13.2-eksbuild.21, v1.12.4-eksbuild.18] } }
      last: { status: succeeded, addons: { coredns: { result: updated, to: v1.13.2-eksbuild.21 } } }
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.13.2-eksbuild.21
