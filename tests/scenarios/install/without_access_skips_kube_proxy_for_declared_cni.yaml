about: Kubernetes cannot be read, and the declared Cilium may replace kube-proxy, so ensure does not install it.
stack: { KubernetesAccess: none }
clusters: [{ name: prod, version: "1.34", kubernetes: { cilium: { kubeProxyReplacement: true }, selfManaged: { kube-proxy: absent } } }]
policies: [{ id: default, customCni: cilium, addons: { kube-proxy: ensure, coredns: skip } }]
events: [trigger: {}]
expect:
  clusters: { prod: { last: { addons: { kube-proxy: { result: blocked, reason: no-kubernetes-access } } }, writes: [] } }
