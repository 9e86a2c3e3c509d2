about: A policy written just after its cluster still gets the creation run. One written over a day later only previews.
clusters:
  - { name: soon, version: "1.34", exists: false, kubernetes: { nodes: 0 } }
  - { name: late, version: "1.34", exists: false, kubernetes: { nodes: 0 } }
events:
  - create: {}
  - at: 20m
    putPolicy: { id: "${soon}", customCni: cilium, addons: { vpc-cni: remove } }
  - at: 26h
    putPolicy: { id: "${late}", customCni: cilium, addons: { vpc-cni: remove } }
expect:
  clusters:
    soon:
      noWriteAfter: 25m
      last: { status: succeeded, addons: { vpc-cni: { result: removed } } }
    late: { writes: [] }
