about: A Corefile without ready, or with upstream or proxy, blocks the update before any write, for managed and self-managed CoreDNS.
clusters:
  - name: no-ready
    version: "1.33"
    kubernetes: { patches: { ConfigMap/coredns: { data: { Corefile: ".:53 {\n  health\n  # ready\n  forward . /etc/resolv.conf\n}\n" } } } }
  - name: upstream
    version: "1.33"
    defaults: managed
    kubernetes: { patches: { ConfigMap/coredns: { data: { Corefile: ".:53 {\n  ready\n  kubernetes cluster.local {\n    upstream\n  }\n}\n" } } } }
  # The Corefile is in the add-on's values, so the check needs no Kubernetes access.
  - name: proxy
    version: "1.33"
    authenticationMode: CONFIG_MAP
    managed: { coredns: { configurationValues: '{"corefile": ".:53 {\n  ready\n  proxy . /etc/resolv.conf\n}\n"}' } }
policies: [{ id: default, addons: { vpc-cni: skip, kube-proxy: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    "*":
      outcomes: [{ status: blocked, addons: { coredns: { result: blocked, reason: corefile-incompatible } } }]
      writes: []
    no-ready: { last: { addons: { coredns: { says: [ready] } } } }
    upstream: { last: { addons: { coredns: { says: [upstream, "4"] } } } }
    proxy: { last: { addons: { coredns: { says: [proxy, "3"] } } } }
