about: In the console an add-on's settings are saved as a String that contains JSON. The policy is invalid, and the message must not quote the configuration.
clusters: [{ name: prod, version: "1.34", defaults: managed }]
events:
  - putPolicy: { id: default, addons: { coredns: '{"configuration":{"podAnnotations":{"token":"hunter2"}}}' } }
  - { at: 1m, trigger: {} }
expect:
  secrets: [hunter2]
  clusters:
    prod:
      writes: []
      last: { status: blocked, addons: { coredns: { reason: invalid-policy, says: ["addons.coredns: unknown value"] } } }
