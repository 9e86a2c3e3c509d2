about: On a bare cluster, sync leaves all three absent.
clusters: [{ name: bare, version: "1.34", exists: false, kubernetes: { nodes: 0, bootstrap: false } }]
policies: [id: default]
events: [create: {}]
expect:
  clusters:
    bare:
      outcomes:
        - status: succeeded
          addons: { vpc-cni: { reason: absent }, kube-proxy: { reason: absent }, coredns: { reason: absent } }
      writes: []
