about: With no node for hours, CoreDNS waits with no alert and no rollback, and the other add-ons proceed.
clusters: [{ name: prod, version: "1.33", defaults: managed, kubernetes: { nodes: 0 } }]
policies: [id: default]
events:
  - upgrade: { to: "1.34" }
  - { at: 5h, kubernetes: { nodes: 2 } }
expect:
  alerts: []
  clusters:
    prod:
      sometime:
        - status: waiting
          addons:
            kube-proxy: { result: updated }
            vpc-cni: { result: updated }
            coredns: { result: waiting, reason: waiting-for-nodes }
      outcomes: [{ status: succeeded, addons: { coredns: { result: updated } } }]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
