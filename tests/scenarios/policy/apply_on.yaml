about: >-
  Only the triggers in applyOn change a cluster, and an operator's trigger always does. Each cluster receives an upgrade at the start, a
  policy edit at 2h and a sweep at 4h.
clusters:
  - { name: on-upgrade, version: "1.33", defaults: managed }
  - { name: on-edit, version: "1.33", defaults: managed }
  - { name: on-sweep, version: "1.33", defaults: managed }
  - { name: never, version: "1.33", defaults: managed }
  - { name: asked, version: "1.33", defaults: managed }
policies:
  - { id: default, addons: { vpc-cni: skip, coredns: skip } }
  - { id: "${on-edit}", applyOn: [policy-change] }
  - { id: "${on-sweep}", applyOn: [schedule] }
  - { id: "${never}", applyOn: [] }
  - { id: "${asked}", applyOn: [] }
events:
  - upgrade: { to: "1.34" }
  - at: 2h
    putPolicy: { id: default, addons: { vpc-cni: skip, coredns: skip, kube-proxy: { version: latest } } }
  - { at: 4h, sweep: {} }
  - { at: 6h, cluster: asked, trigger: {} }
expect:
  clusters:
    on-upgrade: { writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18], noWriteAfter: 1h }
    on-edit: { writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.19], noWriteBefore: 2h, noWriteAfter: 3h }
    on-sweep: { writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.19], noWriteBefore: 4h, noWriteAfter: 5h }
    never: { writes: [], last: { status: previewed } }
    asked: { writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.19], noWriteBefore: 6h }
