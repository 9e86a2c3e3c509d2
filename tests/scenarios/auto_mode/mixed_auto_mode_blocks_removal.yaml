about: One standard or hybrid node among Auto Mode nodes keeps kube-proxy and CoreDNS in use.
clusters:
  - { name: ordinary, version: "1.34", autoMode: true, nodeGroups: {}, kubernetes: { nodes: [{ kind: auto, pods: 30 }, {}] } }
  - name: hybrid
    version: "1.34"
    autoMode: true
    remoteNetworks: [10.80.0.0/16]
    kubernetes: { access: rbac, nodes: [{ kind: auto, pods: 1 }, { kind: hybrid }] }
policies: [{ id: default, addons: { kube-proxy: remove, coredns: remove } }]
events: [trigger: {}]
expect:
  clusters:
    "*":
      outcomes: [{ status: blocked, addons: { kube-proxy: { reason: still-in-use }, coredns: { reason: still-in-use } } }]
      writes: []
