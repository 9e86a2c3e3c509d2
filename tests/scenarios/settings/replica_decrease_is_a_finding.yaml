about: Overwriting resets an autoscaled CoreDNS to 2 replicas, and the outcome reports it.
clusters:
  - { name: prod, version: "1.33", defaults: managed, nodeGroups: {}, kubernetes: { patches: { Deployment/coredns: { spec: { replicas: 10 } } } } }
policies: [{ id: default, addons: { coredns: { conflicts: overwrite }, vpc-cni: skip, kube-proxy: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { coredns: { result: updated, replicas: { before: 10, after: 2 } } } }]
      audit: [replicas-dropped]
