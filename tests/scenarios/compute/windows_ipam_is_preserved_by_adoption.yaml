about: Windows nodes run none of the three add-ons, which is not a failure. An adoption preserves the Windows IPAM setting.
clusters:
  - name: prod
    version: "1.33"
    kubernetes:
      nodes: [{ kind: windows, count: 2 }, {}]
      patches: &edits { ConfigMap/amazon-vpc-cni: { data: { enable-windows-ipam: "true" } } }
policies: [{ id: default, addons: { vpc-cni: { selfManaged: adopt } } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { kube-proxy: &done { result: updated }, vpc-cni: *done, coredns: *done } }]
      objects: *edits
