about: The API server fails its first reads. No managed add-on is installed over the running one, and the sync still happens.
stack: { KubernetesAccess: provided }
clusters: [{ name: prod, version: "1.33", kubernetes: { access: rbac } }]
policies: [{ id: default, addons: { coredns: ensure, vpc-cni: skip, kube-proxy: skip } }]
faults: [{ kind: server-error, operation: "kubernetes:*", times: 3 }]
events:
  - upgrade: { to: "1.34" }
  - { at: 1h, sweep: {} }
expect:
  clusters:
    prod:
      writes: [patch Deployment/coredns]
      addons: { coredns: null }
