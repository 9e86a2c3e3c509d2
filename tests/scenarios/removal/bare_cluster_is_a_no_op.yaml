about: The removal policy writes nothing to a cluster that was created without the defaults.
clusters: [{ name: bare, version: "1.34", exists: false, kubernetes: { nodes: 0, bootstrap: false } }]
policies:
  - { id: "${bare}", customCni: cilium, addons: { vpc-cni: remove, kube-proxy: remove, coredns: remove } }
events: [create: {}]
expect:
  alerts: []
  clusters:
    bare:
      outcomes:
        - status: succeeded
          addons: { vpc-cni: { result: unchanged }, kube-proxy: { result: unchanged }, coredns: { result: unchanged } }
      writes: []
