about: Just after a removal at creation, the tool that created the cluster installs the managed add-on. It is removed again.
clusters: [{ name: fresh, version: "1.34", exists: false, kubernetes: { nodes: 0 } }]
policies: [{ id: "${fresh}", customCni: cilium, addons: { vpc-cni: remove } }]
events:
  - create: {}
  - { at: 14m, createAddon: { addonName: vpc-cni, resolveConflicts: OVERWRITE } }
expect:
  clusters:
    fresh:
      last: { status: succeeded, addons: { vpc-cni: { result: removed } } }
      writes: [delete */aws-node, delete */aws-node, DeleteAddon vpc-cni preserve, delete DaemonSet/aws-node, delete ServiceAccount/aws-node]
      addons: { vpc-cni: null }
      objects: { DaemonSet/aws-node: null }
