about: A policy written soon after the cluster still gets the creation run, and one written two days later does not.
clusters:
  - { name: soon, version: "1.34", exists: false, defaults: managed, kubernetes: { nodes: 0 } }
  - { name: late, version: "1.34", exists: false, defaults: managed, kubernetes: { nodes: 0 } }
events:
  - create: {}
  - { at: 1h, putPolicy: { id: "${soon}", customCni: cilium, addons: { vpc-cni: remove } } }
  - { at: 48h, putPolicy: { id: "${late}", customCni: cilium, addons: { vpc-cni: remove } } }
expect:
  clusters:
    soon: { last: { status: succeeded }, writes: [DeleteAddon vpc-cni preserve, delete DaemonSet/aws-node, delete ServiceAccount/aws-node], noWriteBefore: 1h }
    late: { last: { status: previewed }, writes: [] }
