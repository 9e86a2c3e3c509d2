about: Another DNS server has the kube-dns label, so ensure does not install CoreDNS.
clusters:
  - name: prod
    version: "1.34"
    kubernetes:
      selfManaged: { coredns: absent }
      objects:
        - kind: Deployment
          metadata: { name: own-dns }
          spec:
            selector: { matchLabels: { app: own-dns } }
            template:
              metadata: { labels: { app: own-dns, k8s-app: kube-dns } }
              spec: { containers: [{ name: dns, image: "example.com/own-dns:1" }] }
policies: [{ id: default, addons: { coredns: ensure } }]
events: [trigger: {}]
expect:
  clusters:
    prod: { last: { addons: { coredns: { result: blocked, reason: other-dns-installed } } }, writes: [] }
