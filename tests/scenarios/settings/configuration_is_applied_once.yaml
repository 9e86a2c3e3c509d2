about: An edit of only the configuration is previewed, applied once on request, and merged over the live values.
clusters:
  - { name: prod, version: "1.33", defaults: managed, managed: { coredns: { configurationValues: '{"replicaCount": 3}' } } }
policies: [id: "${prod}"]
events:
  - sweep: {}
  - { at: 10m, putPolicy: { id: "${prod}", addons: { coredns: { configuration: { podLabels: { token: hunter2 } } } } } }
  - { at: 1h, trigger: {} }
  - { at: 2h, trigger: {} }
expect:
  secrets: [hunter2]
  clusters:
    prod:
      sometime:
        - { status: previewed, addons: { coredns: { result: updated } } }
        - { status: succeeded, addons: { coredns: { result: updated, to: v1.12.1-eksbuild.2 } } }
      last: { status: succeeded, addons: { coredns: { result: unchanged, reason: up-to-date } } }
      writes: [UpdateAddon coredns*]
      noWriteBefore: 1h
      addons: { coredns: { configuration: { replicaCount: 3, podLabels: { token: hunter2 } } } }
      audit: [podLabels]
