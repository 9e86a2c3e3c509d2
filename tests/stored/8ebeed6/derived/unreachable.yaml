about: DescribeCluster stays denied through a second sweep, which publishes nothing, by the stored error name.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34" }]
policies: [id: default]
faults: [{ kind: denied, operation: "eks:DescribeCluster" }]
events: [sweep: {}, { at: 20m, sweep: {} }]
expect:
  alerts: [[access-denied]]
  clusters:
    prod: { last: { status: blocked }, writes: [] }
