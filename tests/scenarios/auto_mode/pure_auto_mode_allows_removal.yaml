about: Every node is an Auto Mode node, so the unused kube-proxy and CoreDNS can be removed.
stack: { KubernetesAccess: provided }
clusters: [{ name: prod, version: "1.34", autoMode: true, kubernetes: { access: rbac, nodes: [{ kind: auto, count: 2, pods: 1 }] } }]
policies: [{ id: default, addons: { kube-proxy: remove, coredns: remove } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { kube-proxy: { result: removed }, coredns: { result: removed } } }]
      objects: { DaemonSet/kube-proxy: null, Deployment/coredns: null }
