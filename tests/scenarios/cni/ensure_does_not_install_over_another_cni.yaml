about: Calico is the cluster's only CNI and is not declared. A fleet-wide ensure must not reinstall the VPC CNI.
clusters: [{ name: prod, version: "1.34", kubernetes: { calico: full, selfManaged: { vpc-cni: absent } } }]
policies: [{ id: default, addons: { vpc-cni: ensure } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      last: { findings: [undeclared-cni] }
      writes: []
      addons: { vpc-cni: null }
