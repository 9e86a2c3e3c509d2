about: CoreDNS was scaled to 10. A managed update and an adoption both keep 10, and record the counts.
clusters:
  - { name: managed, version: "1.33", defaults: managed, kubernetes: &scaled { patches: { Deployment/coredns: { spec: { replicas: 10 } } } } }
  - { name: adopted, version: "1.33", kubernetes: *scaled }
policies: [{ id: default, addons: { coredns: { selfManaged: adopt }, vpc-cni: skip, kube-proxy: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    "*":
      outcomes: [{ status: succeeded, addons: { coredns: { result: updated, replicas: { before: 10, after: 10 } } } }]
      objects: { Deployment/coredns: { status: { readyReplicas: 10 } } }
