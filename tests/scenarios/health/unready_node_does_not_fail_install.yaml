about: kube-proxy is installed on a cluster with an unready node, and runs on the others.
clusters: [{ name: prod, version: "1.34", kubernetes: { nodes: [{ count: 3 }, { ready: false }], selfManaged: { kube-proxy: absent } } }]
policies: [{ id: default, addons: { vpc-cni: skip, coredns: skip, kube-proxy: ensure } }]
events: [trigger: {}]
expect:
  clusters:
    prod: { outcomes: [{ status: succeeded, addons: { kube-proxy: { result: installed } } }] }
