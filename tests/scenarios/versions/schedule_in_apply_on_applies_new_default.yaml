about: With schedule in applyOn, a sweep applies a changed default version.
clusters: [{ name: prod, version: "1.34", defaults: managed }]
policies: [{ id: default, applyOn: [create, upgrade, schedule] }]
events:
  - sweep: {}
  - { at: 8h, catalogue: { addon: coredns, version: v1.13.2-eksbuild.21, defaultFor: ["1.34"] } }
  - { at: 9h, sweep: {} }
  - { at: 10h, sweep: {} }
expect:
  clusters:
    prod:
      sometime: [{ status: succeeded, addons: { coredns: { result: updated } } }]
      writes: [UpdateAddon coredns v1.13.2-eksbuild.21]
