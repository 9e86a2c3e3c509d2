about: Clusters that are swept together share one read of a schema.
clusters:
  - { name: prod, count: 12, version: "1.33", defaults: managed }
policies:
  - { id: default, addons: { coredns: { configuration: { replicaCount: 3 } } } }
events:
  - sweep: {}
expect:
  # At most once for each of the three workers.
  calls: { "eks:DescribeAddonConfiguration": { atLeast: 1, atMost: 3 } }
  clusters:
    "prod-*": { outcomes: [status: previewed], writes: [] }
