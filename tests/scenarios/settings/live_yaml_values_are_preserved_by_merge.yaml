about: Live values written as YAML keep their meaning when the policy's values are merged over them.
clusters:
  - name: prod
    version: "1.34"
    defaults: managed
    managed:
      coredns: { version: v1.12.4-eksbuild.18, configurationValues: "podAnnotations:\n  a: 1.30\n  b: 007\n  c: 12e3\n  d: 0x1F\n  e: 1_000\n  f: 123456789012345678901234\n" }
policies: [{ id: default, addons: { coredns: { configuration: { replicaCount: 3 } } } }]
events: [trigger: {}]
expect:
  clusters: { prod: { addons: { coredns: { configuration: { podAnnotations: { a: "1.30", b: "007", c: "12e3", d: "0x1F", e: "1_000", f: "123456789012345678901234" }, replicaCount: 3 } } } } }
