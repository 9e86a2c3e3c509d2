about: A cluster that is deleted and recreated with the same name gets a new creation run.
clusters: [{ name: prod, version: "1.34", exists: false, defaults: managed, kubernetes: { nodes: 0 } }]
policies: [{ id: default, customCni: cilium, addons: { vpc-cni: remove } }]
events:
  - create: {}
  - { at: 1h, delete: {} }
  - { at: 2h, create: {} }
expect:
  clusters:
    prod:
      outcomes: [addons: { vpc-cni: { result: removed } }, addons: { vpc-cni: { result: removed } }]
      writes: [DeleteAddon vpc-cni preserve, delete DaemonSet/aws-node, delete ServiceAccount/aws-node, DeleteAddon vpc-cni preserve, delete DaemonSet/aws-node, delete ServiceAccount/aws-node]
