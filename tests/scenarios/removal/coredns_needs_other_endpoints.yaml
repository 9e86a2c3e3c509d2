about: CoreDNS is removed only once another server is ready behind kube-dns, and the Service is kept for that server.
stack: { KubernetesAccess: provided }
clusters: [{ name: prod, version: "1.34", kubernetes: { access: rbac } }]
policies: [{ id: default, addons: { coredns: remove } }]
events:
  - trigger: {}
  - at: 1h
    kubernetes:
      images: { crashing: [own-dns] }
      objects:
        - kind: Deployment
          metadata: { name: own-dns }
          spec:
            selector: { matchLabels: { app: own-dns } }
            template:
              metadata: { labels: { app: own-dns, k8s-app: kube-dns } }
              spec: { containers: [{ name: dns, image: "example.com/own-dns:1" }] }
  - { at: 2h, sweep: {} }
  - { at: 3h, kubernetes: { images: {} } }
  - { at: 4h, sweep: {} }
expect:
  clusters:
    prod:
      sometime:
        - { status: blocked, addons: { coredns: { result: blocked, reason: still-in-use } } }
        - { status: succeeded, addons: { coredns: { result: removed, verified: true } } }
      noWriteBefore: 4h
      objects: { Deployment/coredns: null, Service/kube-dns: {}, Deployment/own-dns: {} }
