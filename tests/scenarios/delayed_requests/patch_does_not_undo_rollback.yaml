about: A patch that arrives after its retry was rolled back does not restore the crashing image.
clusters:
  - name: prod
    version: "1.33"
    kubernetes: { access: rbac, selfManaged: { coredns: v1.11.4-eksbuild.40 }, images: { crashing: ["coredns:v1.12"] } }
policies: [id: default]
faults: [{ kind: slow, operation: "kubernetes:patch", delay: 30s, times: 1 }]
events: [trigger: {}, { at: 1h, sweep: {} }]
expect:
  clusters:
    prod:
      writes: [patch Deployment/coredns, patch Deployment/coredns]
      objects: { Deployment/coredns: { status: { unavailableReplicas: null } } }
