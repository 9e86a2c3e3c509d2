about: Cilium replaces aws-node, so an upgrade updates coredns and kube-proxy and records why vpc-cni is skipped.
clusters:
  - name: prod
    version: "1.33"
    defaults: managed
    kubernetes: { cilium: {}, selfManaged: { vpc-cni: absent } }
policies: [{ id: "${prod}", customCni: cilium }]
events: [upgrade: { to: "1.34" }]
expect:
  alerts: []
  clusters:
    prod:
      outcomes:
        - status: succeeded
          addons:
            kube-proxy: { result: updated, reason: synced, from: v1.33.10-eksbuild.18, to: v1.34.6-eksbuild.18, verified: true }
            vpc-cni: { result: skipped, reason: custom-cni-declared }
            coredns: { result: updated, reason: synced, from: v1.12.1-eksbuild.2, to: v1.12.4-eksbuild.18, verified: true }
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18, UpdateAddon coredns v1.12.4-eksbuild.18]
      noWriteBefore: 12m
      addons: { vpc-cni: null }
      objects: { DaemonSet/aws-node: null }
      audit: [custom-cni-declared]
