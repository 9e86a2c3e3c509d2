about: Cilium is fully installed, but aws-node still runs on every node, so it is not removed.
clusters: [{ name: prod, version: "1.34", defaults: managed, kubernetes: { cilium: {} } }]
policies: [{ id: "${prod}", customCni: cilium, addons: { vpc-cni: remove } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { vpc-cni: { result: blocked, reason: still-in-use } } }]
      writes: []
