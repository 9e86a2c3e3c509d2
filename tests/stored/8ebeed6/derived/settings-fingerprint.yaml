about: Another tool undoes the settings after each update. The third repeat is blocked, by the stored fingerprint.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
stack: { PassableRoles: "arn:aws:iam::111122223333:role/dns" }
clusters: [{ name: prod, version: "1.34", managed: { coredns: { serviceAccountRoleArn: &role "arn:aws:iam::111122223333:role/dns" } }, kubernetes: { access: rbac } }]
policies: [{ id: default, applyOn: [schedule], addons: { coredns: { configuration: { replicaCount: 3 } }, kube-proxy: skip, vpc-cni: skip } }]
events:
  - trigger: {}
  - { at: 10m, updateAddon: &undo { addonName: coredns, serviceAccountRoleArn: *role, configurationValues: '{"replicaCount":2}' } }
  - { at: 20m, sweep: {} }
  - { at: 30m, updateAddon: *undo }
  - { at: 40m, sweep: {} }
  - { at: 50m, updateAddon: *undo }
  - { at: 60m, sweep: {} }
expect:
  clusters:
    prod:
      last: { status: blocked, addons: { coredns: { reason: version-lowered } } }
      writes: [&update UpdateAddon coredns v1.12.4-eksbuild.18, *update, *update]
