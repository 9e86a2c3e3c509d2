about: An install that crash-loops counts as a failure regardless of the resulting state, and two such failures trip the circuit breaker.
stack: { MaxUnproven: 1 }
clusters:
  - { name: app, count: 3, version: "1.34", kubernetes: { selfManaged: { coredns: absent }, images: { crashing: ["coredns:v1.12.4"] } } }
policies: [{ id: default, addons: { coredns: ensure } }]
timing: { addonTimeout: 2m }
events: [trigger: {}]
expect:
  fleet:
    - { last: { status: failed, addons: { coredns: { result: failed } } }, clusters: { atLeast: 2, atMost: 2 } }
    - { last: { addons: { coredns: { reason: breaker-open } } }, clusters: { atLeast: 1 } }
