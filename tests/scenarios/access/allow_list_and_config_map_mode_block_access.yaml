about: An address allow list blocks access to one cluster, and CONFIG_MAP authentication to another. Each block reports its own fix.
clusters:
  - { name: allow-list, version: "1.33", managed: { kube-proxy: {} }, endpoint: { cidrs: [203.0.113.0/24] }, kubernetes: { endpoint: refuses } }
  - { name: config-map, version: "1.33", managed: { kube-proxy: {} }, authenticationMode: CONFIG_MAP }
policies: [{ id: default, addons: { vpc-cni: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    "*":
      outcomes:
        - status: blocked
          addons: { kube-proxy: { result: updated, verified: false }, coredns: { result: blocked, reason: no-kubernetes-access } }
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18]
    allow-list: { last: { addons: { coredns: { says: [203.0.113.0/24] } } } }
    config-map: { access: [], last: { addons: { coredns: { says: [aws-auth, rolearn, ":role/"] } } } }
