about: A missing colon or quote turns a secret into a configuration key. Each policy is invalid, and no record has the key.
clusters: [{ name: prod, version: "1.34", defaults: managed }]
events:
  - putPolicy: { id: default, addons: { coredns: { configuration: "podAnnotations: {token hunter2}" } } }
  - { at: 1m, trigger: {} }
  - { at: 10m, putPolicy: { id: default, addons: { coredns: { configuration: "podAnnotations: {token: abc,hunter3}" } } } }
  - { at: 11m, trigger: {} }
  - { at: 20m, putPolicy: { id: default, addons: { coredns: { configuration: "token=hunter4: x" } } } }
  - { at: 21m, trigger: {} }
expect:
  secrets: [hunter]
  clusters: { prod: { last: { addons: { coredns: { reason: invalid-policy } } }, writes: [] } }
