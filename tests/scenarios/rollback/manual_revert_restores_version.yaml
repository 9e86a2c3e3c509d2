about: An operator reverts a run, which restores the previous version, and a scheduled sync does not reapply the reverted one.
clusters: [{ name: prod, version: "1.33", defaults: managed, managed: { coredns: { version: v1.11.4-eksbuild.51 } } }]
policies: [{ id: default, applyOn: [schedule] }]
events:
  - trigger: {}
  - { at: 1h, revert: {} }
  - { at: 2h, sweep: {} }
expect:
  clusters:
    prod:
      sometime: [addons: { coredns: { reason: reverted-on-request } }]
      last: { addons: { coredns: { result: blocked, reason: version-denied } } }
      writes: [UpdateAddon coredns v1.12.1-eksbuild.2, UpdateAddon coredns v1.11.4-eksbuild.51]
