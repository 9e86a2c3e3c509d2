about: mode paused in the account's policy overrides the cluster-level enforce. Removing it lets the pending run continue.
clusters:
  - { name: prod, version: "1.33", defaults: managed }
policies:
  - { id: "account:111122223333", mode: paused }
  - { id: "${prod}", mode: enforce }
events:
  - upgrade: { to: "1.34" }
  - { at: 3h, deletePolicy: "account:111122223333" }
expect:
  clusters:
    prod:
      noWriteBefore: 3h
      sometime: [{ status: waiting, addons: { coredns: { reason: paused } } }]
      last: { status: succeeded, addons: { coredns: { result: updated } } }
