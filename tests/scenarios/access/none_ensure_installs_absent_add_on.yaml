about: Without Kubernetes access, ensure installs an absent kube-proxy. A CoreDNS that already exists is not changed.
stack: { KubernetesAccess: none }
clusters: [{ name: prod, version: "1.34", kubernetes: { selfManaged: { kube-proxy: absent, coredns: v1.12.1-eksbuild.2 } } }]
policies: [{ id: default, addons: { kube-proxy: ensure, coredns: ensure, vpc-cni: skip } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { kube-proxy: { result: installed, verified: false }, coredns: { result: blocked } } }]
      writes: [CreateAddon kube-proxy v1.34.6-eksbuild.18, CreateAddon coredns v1.12.4-eksbuild.18, DeleteAddon coredns preserve]
      objects: { Deployment/coredns: { metadata: { generation: 1 } } }
