about: A chained Cilium needs the VPC CNI for the next node, even while there is none.
clusters: [{ name: prod, version: "1.34", kubernetes: { nodes: 0, cilium: { chained: true } } }]
policies: [{ id: "${prod}", customCni: cilium, addons: { vpc-cni: remove } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { vpc-cni: { result: blocked, says: [chained] } } }]
      writes: []
