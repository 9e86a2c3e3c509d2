about: Cilium replaces kube-proxy on one node of two, so the other still needs it.
stack: { KubernetesAccess: provided }
clusters:
  - name: prod
    version: "1.34"
    kubernetes:
      access: rbac
      nodes: [{ labels: { cni: cilium } }, {}]
      cilium: { kubeProxyReplacement: true, directApiServer: true }
      patches: { DaemonSet/cilium: { spec: { template: { spec: { nodeSelector: { cni: cilium } } } } } }
policies: [{ id: default, customCni: cilium, addons: { kube-proxy: remove } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { kube-proxy: { result: blocked, reason: still-in-use } } }]
      writes: []
