about: Another tool installs the add-on after every removal. The run blocks and reports the reason.
runFor: 2h
clusters: [{ name: fresh, version: "1.34", exists: false, kubernetes: { nodes: 0 } }]
policies: [{ id: "${fresh}", customCni: cilium, addons: { vpc-cni: remove } }]
events:
  - create: {}
  - { at: 14m, createAddon: &install { addonName: vpc-cni, resolveConflicts: OVERWRITE } }
  - { at: 17m, createAddon: *install }
  - { at: 20m, createAddon: *install }
  - { at: 23m, createAddon: *install }
  - { at: 26m, createAddon: *install }
expect:
  calls: { "eks:DeleteAddon": { atLeast: 1, atMost: 4 } }
  clusters:
    fresh:
      last: { status: blocked, addons: { vpc-cni: { result: blocked, reason: keeps-returning } } }
      addons: { vpc-cni: { status: ACTIVE } }
