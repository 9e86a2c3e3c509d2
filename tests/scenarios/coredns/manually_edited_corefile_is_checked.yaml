about: >-
  A manually edited Corefile lacks ready, which the new CoreDNS probes. The user puts a corrected Corefile in the policy. PRESERVE keeps the
  manually edited one, so the update would roll out pods that never become ready. It must not be sent.
catalogue: [{ addon: coredns, version: v1.10.1-eksbuild.2, fits: ["1.31"] }]
clusters:
  - name: prod
    version: "1.31"
    defaults: managed
    managed: { coredns: { version: v1.10.1-eksbuild.2 } }
    kubernetes:
      patches: &edit
        ConfigMap/coredns: { data: { Corefile: ".:53 {\n  health\n  kubernetes cluster.local\n  forward . 10.20.0.2\n}\n" } }
policies:
  - id: default
    addons:
      vpc-cni: skip
      kube-proxy: skip
      coredns: { configuration: { corefile: ".:53 {\n  health\n  ready\n  kubernetes cluster.local\n  forward . 10.20.0.2\n}\n" } }
events: [upgrade: { to: "1.32" }]
expect:
  clusters:
    prod: { last: { addons: { coredns: { result: blocked } } }, writes: [], objects: *edit }
