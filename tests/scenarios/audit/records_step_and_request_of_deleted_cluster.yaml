about: A cluster is deleted with a step in progress and a request queued. The audit log records both.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [{ id: default, addons: { kube-proxy: skip, vpc-cni: skip, coredns: { version: latest } } }]
mishaps: [{ addon: coredns, ends: never }]
events: [trigger: {}, { at: 1m, trigger: {} }, { at: 2m, delete: {} }]
expect:
  clusters:
    prod: { audit: ["The result of this step is not known: update to v1.13.2-eksbuild.21", The requested run did not start] }
