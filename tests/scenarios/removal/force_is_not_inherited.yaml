about: force in the default policy is invalid, so it blocks the cluster and removes nothing.
clusters: [{ name: prod, version: "1.34", kubernetes: { cilium: {} } }]
policies: [{ id: default, customCni: cilium, addons: { vpc-cni: { action: remove, force: true } } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { vpc-cni: { reason: invalid-policy, says: [force] } } }]
      writes: []
