about: An add-on that the operator downgrades before a control-plane rollback is not upgraded by a sweep before it or by the run after it.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [{ id: default, applyOn: [create, upgrade, schedule] }]
events:
  - upgrade: { to: "1.34" }
  - { at: 2h, updateAddon: { addonName: kube-proxy, addonVersion: v1.33.10-eksbuild.18 } }
  - { at: 2h, updateAddon: { addonName: coredns, addonVersion: v1.11.4-eksbuild.51 } }
  - { at: 3h, sweep: {} }
  - { at: 4h, upgrade: { to: "1.33" } }
expect:
  clusters:
    prod:
      sometime: [{ status: blocked, addons: { kube-proxy: { result: blocked, reason: version-lowered } } }]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
