about: proxy and upstream appear only in a comment and in names, so the Corefile is valid.
clusters:
  - name: prod
    version: "1.33"
    kubernetes:
      patches:
        ConfigMap/coredns:
          data:
            Corefile: |
              # proxy and upstream were dropped here {
              .:53 {
                  ready :8181
                  rewrite name proxy upstream.default.svc.cluster.local
                  forward . /etc/resolv.conf
              }
policies: [{ id: default, addons: { vpc-cni: skip, kube-proxy: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { coredns: { result: updated } } }]
