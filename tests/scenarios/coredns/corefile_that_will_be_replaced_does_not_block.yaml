about: The live Corefile lacks ready, but the policy's replaces it, because EKS applied the live one or the policy overwrites manual edits.
catalogue: [{ addon: coredns, version: v1.10.1-eksbuild.2, fits: ["1.31"] }]
clusters:
  - name: configured
    version: "1.31"
    defaults: managed
    managed: { coredns: { version: v1.10.1-eksbuild.2, configurationValues: '{"corefile":".:53 {\n  health\n}\n"}' } }
  - name: overwritten
    version: "1.31"
    defaults: managed
    managed: { coredns: { version: v1.10.1-eksbuild.2 } }
    kubernetes: { patches: { ConfigMap/coredns: { data: { Corefile: ".:53 {\n  health\n}\n" } } } }
policies:
  - { id: default, addons: { coredns: { configuration: { corefile: &fixed ".:53 {\n  health\n  ready\n}\n" } } } }
  - { id: "${overwritten}", addons: { coredns: { conflicts: overwrite } } }
events: [trigger: {}]
expect:
  clusters:
    "*": { last: { addons: { coredns: { result: updated } } }, objects: { ConfigMap/coredns: { data: { Corefile: *fixed } } } }
