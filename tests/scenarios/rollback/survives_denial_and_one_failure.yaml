about: IAM denies one rollback for ten days, and EKS fails another once. The first alerts, and both eventually complete.
clusters:
  - { name: denied, version: "1.33", defaults: managed, kubernetes: &crashing { images: { crashing: ["coredns:v1.12.4"] } } }
  - { name: failed-once, version: "1.33", defaults: managed, kubernetes: *crashing }
policies: [{ id: default, addons: { kube-proxy: skip, vpc-cni: skip } }]
timing: { clusterUpgrade: 1m, addonTimeout: 2m }
faults: [{ kind: denied, operation: "eks:UpdateAddon", cluster: denied, after: 1 }]
mishaps: [{ addon: coredns, cluster: failed-once, version: v1.12.1-eksbuild.2, ends: fails, times: 1 }]
events:
  - upgrade: { to: "1.34" }
  - { at: 216h, sweep: {} }
  - { at: 240h, clearFaults: {} }
  - { at: 241h, sweep: {} }
expect:
  clusters:
    "*":
      sometime: [{ status: failed, addons: { coredns: { result: reverted, reason: crash-loop } } }]
      addons: { coredns: { addonVersion: v1.12.1-eksbuild.2, status: ACTIVE } }
    denied: { sometime: [{ status: failed, addons: { coredns: { result: failed, says: [The revert is suspended, eks:UpdateAddon] } } }] }
    failed-once: { noWriteAfter: 1h }
