about: A Corefile with unbalanced braces cannot be checked, so CoreDNS is not restarted with it.
clusters: [{ name: prod, version: "1.33", kubernetes: { patches: { ConfigMap/coredns: { data: { Corefile: ".:53 {\n  ready\n  health {\n}\n" } } } } }]
policies: [{ id: default, addons: { vpc-cni: skip, kube-proxy: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { coredns: { result: blocked, reason: corefile-incompatible } } }]
      writes: []
