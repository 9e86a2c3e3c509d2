about: Cilium replaces kube-proxy on as many nodes as run kube-proxy, and they are not the same nodes.
clusters:
  - name: prod
    version: "1.34"
    kubernetes:
      nodes: [{ count: 2, labels: { cni: cilium } }, { labels: { cni: aws } }]
      cilium: { kubeProxyReplacement: true, directApiServer: true }
      patches:
        DaemonSet/cilium: { spec: { template: { spec: { nodeSelector: { cni: cilium } } } } }
        DaemonSet/kube-proxy: { spec: { template: { spec: { nodeSelector: { cni: aws } } } } }
policies: [{ id: default, customCni: cilium, addons: { kube-proxy: remove } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { kube-proxy: { reason: still-in-use, says: ["some nodes that run kube-proxy"] } } }]
      writes: []
