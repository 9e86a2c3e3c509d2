about: EKS fails to create the managed add-on. It is deleted with preserve, and CoreDNS keeps running unchanged.
clusters: [{ name: prod, version: "1.33" }]
policies: [{ id: default, addons: { coredns: { selfManaged: adopt }, vpc-cni: skip, kube-proxy: skip } }]
mishaps: [{ addon: coredns, ends: fails, times: 1 }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: failed, addons: { coredns: { result: failed } } }]
      writes: [CreateAddon coredns v1.12.1-eksbuild.2, DeleteAddon coredns preserve]
      addons: { coredns: null }
      objects: { Deployment/coredns: { metadata: { generation: 1 }, status: { readyReplicas: 2 } } }
