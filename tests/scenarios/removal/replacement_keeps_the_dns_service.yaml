about: CoreDNS is disabled or has no nodes, so it can be removed. The Service is kept for a replacement with a similar name, or with no ready pod yet.
stack: { KubernetesAccess: provided }
clusters:
  - name: kept-like-name
    version: "1.34"
    kubernetes:
      access: rbac
      patches: { Deployment/coredns: { spec: { replicas: 0 } } }
      objects:
        - kind: DaemonSet
          metadata: { name: coredns-ds }
          spec: &own
            selector: { matchLabels: { app: own-dns } }
            template:
              metadata: { labels: { app: own-dns, k8s-app: kube-dns } }
              spec: { containers: [{ name: dns, image: "example.com/own-dns:1" }] }
  - { name: kept-no-pod, version: "1.34", kubernetes: { access: rbac, nodes: 0, objects: [{ kind: DaemonSet, metadata: { name: own-dns }, spec: *own }] } }
  - name: kept-pending
    version: "1.34"
    defaults: managed
    kubernetes: { access: rbac, nodes: 0, objects: [{ kind: Deployment, metadata: { name: coredns-ha }, spec: *own }] }
  - { name: alone, version: "1.34", kubernetes: { access: rbac, nodes: 0 } }
policies: [{ id: default, addons: { coredns: remove, vpc-cni: skip, kube-proxy: skip } }]
events: [trigger: {}]
expect:
  clusters:
    "*": { outcomes: [{ status: succeeded, addons: { coredns: { result: removed } } }], objects: { Deployment/coredns: null } }
    kept-*: { objects: { Service/kube-dns: {}, ConfigMap/coredns: {}, ServiceAccount/coredns: {} } }
    alone: { objects: { Service/kube-dns: null } }
