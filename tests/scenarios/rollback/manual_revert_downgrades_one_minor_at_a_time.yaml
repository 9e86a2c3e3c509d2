about: A revert downgrades one minor version at a time and restores the settings. The schedule does not undo it.
clusters:
  - { name: prod, version: "1.33", defaults: managed, managed: { vpc-cni: { version: v1.19.6-eksbuild.7 } }, kubernetes: { selfManaged: { coredns: default } } }
policies:
  - id: default
    applyOn: [upgrade, schedule]
    addons: { kube-proxy: skip, vpc-cni: { configuration: { env: { WARM_IP_TARGET: "3" } } } }
events: [upgrade: { to: "1.34" }, { at: 1h, revert: {} }, { at: 2h, sweep: {} }, { at: 3h, sweep: {} }]
expect:
  clusters:
    prod:
      sometime: [{ status: succeeded, addons: { vpc-cni: { reason: reverted-on-request, to: v1.19.6-eksbuild.7 }, coredns: { reason: reverted-on-request } } }]
      last: { status: blocked, addons: { vpc-cni: { reason: version-denied }, coredns: { reason: version-denied } } }
      writes:
        - UpdateAddon vpc-cni v1.20.*
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - patch Deployment/coredns
        - UpdateAddon vpc-cni v1.20.*
        - UpdateAddon vpc-cni v1.19.6-eksbuild.7
        - patch Deployment/coredns
      addons: { vpc-cni: { configurationValues: null } }
