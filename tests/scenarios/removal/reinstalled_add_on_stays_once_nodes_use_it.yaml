about: The add-on is reinstalled as nodes join, so the guards no longer allow its removal.
clusters: [{ name: fresh, version: "1.34", exists: false, kubernetes: { nodes: 0 } }]
policies: [{ id: "${fresh}", customCni: cilium, addons: { vpc-cni: remove } }]
events:
  - create: {}
  - { at: 14m, kubernetes: { nodes: 2 } }
  - { at: 14m, createAddon: { addonName: vpc-cni, resolveConflicts: OVERWRITE } }
expect:
  clusters:
    fresh:
      last: { status: blocked, addons: { vpc-cni: { reason: still-in-use } } }
      noWriteAfter: 14m
      addons: { vpc-cni: { status: ACTIVE } }
