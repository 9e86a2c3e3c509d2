about: A cluster whose creation fails is not changed, and is not polled indefinitely.
clusters: [{ name: broken, version: "1.34", exists: false }]
policies: [{ id: default, addons: { coredns: ensure } }]
events: [create: { fails: true }]
expect:
  alerts: []
  clusters:
    broken: { writes: [], access: [] }
