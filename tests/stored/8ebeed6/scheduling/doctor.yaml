about: The questions of `doctor` are queued. Each gets an answer item, and starts no run.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34", kubernetes: { access: rbac } }]
policies: [id: default]
expect:
  calls: { "dynamodb:PutItem": { atLeast: 2, atMost: 2 } }
  clusters:
    prod: { outcomes: [], writes: [] }
