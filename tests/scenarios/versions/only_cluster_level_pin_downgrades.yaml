about: An exact pin downgrades a version when it is in the cluster-level policy, and not when it is in a broader level.
clusters:
  - { name: own, version: "1.33", defaults: managed }
  - { name: inherited, version: "1.33", defaults: managed }
policies:
  - { id: default, addons: { coredns: { version: v1.11.4-eksbuild.51 } } }
  - { id: "${own}", addons: { coredns: { version: v1.11.4-eksbuild.51 } } }
events: [trigger: {}]
expect:
  clusters:
    own: { outcomes: [status: succeeded], writes: [UpdateAddon coredns v1.11.4-eksbuild.51] }
    inherited: { outcomes: [addons: { coredns: { reason: ahead } }], writes: [] }
