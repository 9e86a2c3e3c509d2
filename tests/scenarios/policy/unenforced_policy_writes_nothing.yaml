about: No policy, an invalid policy, observe and paused write nothing to EKS or Kubernetes, not even an access entry.
clusters:
  - { name: uncovered, version: "1.33", defaults: managed }
  - { name: invalid, version: "1.33", defaults: managed }
  - { name: observed, version: "1.33", defaults: managed }
  - { name: paused, version: "1.33", defaults: managed }
policies:
  - { id: "${invalid}", addons: { coredns: { verison: latest } } }
  - { id: "${observed}", mode: observe }
  - { id: "${paused}", mode: paused }
events:
  - upgrade: { to: "1.34" }
  - { at: 1h, sweep: {} }
expect:
  clusters:
    "*": { writes: [], access: [] }
    invalid: { last: { status: blocked, addons: { coredns: { reason: invalid-policy, says: [verison] } } } }
    observed: { last: { status: previewed, addons: { coredns: { to: v1.12.4-eksbuild.18 } } } }
