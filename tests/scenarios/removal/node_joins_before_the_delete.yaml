about: A node joins while the delete permission is still propagating. The guards are checked again, and block the removal.
timing: { accessLag: 40s }
clusters: [{ name: prod, version: "1.34", kubernetes: { nodes: 0 } }]
policies: [{ id: "${prod}", customCni: cilium, addons: { vpc-cni: remove } }]
events:
  - trigger: {}
  - { at: 75s, kubernetes: { nodes: 1 } }
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { vpc-cni: { result: blocked, reason: still-in-use } } }]
      writes: []
