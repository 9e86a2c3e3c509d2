about: Just after a cluster's creation, its policy is edited to `remove`. Under the default `applyOn`, that only previews.
clusters: [{ name: prod, version: "1.34", exists: false, defaults: managed, kubernetes: { nodes: 0 } }]
policies: [id: default]
events:
  - create: {}
  - { at: 20m, putPolicy: { id: default, addons: { kube-proxy: remove } } }
  - { at: 1h, sweep: {} }
expect:
  clusters:
    prod: { last: { status: previewed, addons: { kube-proxy: { result: removed } } }, writes: [] }
