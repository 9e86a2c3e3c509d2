about: CoreDNS's ClusterRole cannot list EndpointSlices, which is detected before the write.
stack: { KubernetesAccess: provided }
clusters:
  - name: self-managed
    version: "1.33"
    kubernetes: &cut
      access: rbac
      patches: { ClusterRole/system:coredns: { rules: [{ apiGroups: [""], resources: [endpoints, services, pods, namespaces], verbs: [list, watch] }] } }
  - { name: managed, version: "1.33", defaults: managed, kubernetes: *cut }
policies: [{ id: default, addons: { vpc-cni: skip, kube-proxy: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    "*":
      outcomes: [{ status: blocked, addons: { coredns: { result: blocked, reason: missing-permission, says: [endpointslices] } } }]
      writes: []
