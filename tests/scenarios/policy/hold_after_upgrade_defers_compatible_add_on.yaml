about: holdAfterUpgrade defers a compatible add-on for its full duration, and an incompatible one is updated immediately.
clusters:
  - { name: fits, version: "1.34", defaults: managed }
  - { name: unfit, version: "1.34", defaults: managed, managed: { coredns: { version: v1.11.4-eksbuild.51 } } }
policies:
  - { id: default, holdAfterUpgrade: 6h, addons: { vpc-cni: skip, kube-proxy: skip } }
events:
  - upgrade: { to: "1.35" }
expect:
  clusters:
    fits:
      noWriteBefore: 6h 12m
      noWriteAfter: 6h 30m
      sometime: [{ status: waiting, addons: { coredns: { reason: held-after-upgrade } } }]
      writes: [UpdateAddon coredns v1.13.2-eksbuild.11]
    unfit: { noWriteAfter: 30m, writes: [UpdateAddon coredns v1.13.2-eksbuild.11] }
