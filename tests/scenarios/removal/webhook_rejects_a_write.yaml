about: An admission webhook rejects writes with 400. A protected workload blocks; any other protected object is kept and listed, and the rest are deleted.
clusters:
  - { name: service, version: "1.34", kubernetes: { nodes: 0, protected: [Service/kube-dns] } }
  - { name: workload, version: "1.34", kubernetes: { nodes: 0, protected: [Deployment/coredns] } }
policies: [{ id: default, addons: { coredns: remove } }]
events: [trigger: {}]
expect:
  clusters:
    service:
      outcomes: [{ status: succeeded, findings: [objects-left], says: [Service kube-dns], addons: { coredns: { result: removed } } }]
      objects: { Service/kube-dns: {}, Deployment/coredns: null, ConfigMap/coredns: null }
    workload:
      outcomes: [{ status: blocked, addons: { coredns: { reason: refused, says: [admission webhook] } } }]
      writes: []
