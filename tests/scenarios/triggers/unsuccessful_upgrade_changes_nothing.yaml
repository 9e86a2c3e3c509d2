about: An upgrade that is rejected, fails or is cancelled changes no add-on, even an outdated one.
clusters:
  - { name: refused, version: "1.33", defaults: managed, managed: &lagging { coredns: { version: v1.11.4-eksbuild.40 } } }
  - { name: failed, version: "1.33", defaults: managed, managed: *lagging }
  - { name: cancelled, version: "1.33", defaults: managed, managed: *lagging }
policies: [id: default]
events:
  - { cluster: refused, upgrade: { to: "1.34", ends: refused } }
  - { cluster: failed, upgrade: { to: "1.34", ends: fails } }
  - { cluster: cancelled, upgrade: { to: "1.34", ends: cancelled } }
  - { at: 2h, sweep: {} }
expect:
  alerts: []
  clusters:
    "*": { writes: [] }
