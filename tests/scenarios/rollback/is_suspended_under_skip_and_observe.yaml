about: The policy stops enforcing CoreDNS while its update is failing. Nothing is written until it enforces again, and then the rollback runs.
clusters:
  - { name: skip, version: "1.33", defaults: managed, kubernetes: &crashing { images: { crashing: ["coredns:v1.12.4"] } } }
  - { name: observe, version: "1.33", defaults: managed, kubernetes: *crashing }
  - { name: mode, version: "1.33", defaults: managed, kubernetes: *crashing }
policies: [{ id: default, addons: { kube-proxy: skip, vpc-cni: skip } }]
timing: { clusterUpgrade: 1m, addonTimeout: 5m }
events:
  - upgrade: { to: "1.34" }
  - { at: 4m, putPolicy: { id: "${skip}", addons: { coredns: skip } } }
  - { at: 4m, putPolicy: { id: "${observe}", addons: { coredns: observe } } }
  - { at: 4m, putPolicy: { id: "${mode}", mode: observe } }
  - { at: 1h, sweep: {} }
  - { at: 2h, deletePolicy: "${skip}" }
  - { at: 2h, deletePolicy: "${observe}" }
  - { at: 2h, deletePolicy: "${mode}" }
expect:
  clusters:
    "*":
      sometime:
        - { status: blocked, addons: { coredns: { reason: rollback-suspended, to: v1.12.4-eksbuild.18, says: [update-addon] } } }
        - { status: failed, addons: { coredns: { result: reverted } } }
      writes: [UpdateAddon coredns v1.12.4-eksbuild.18, UpdateAddon coredns v1.12.1-eksbuild.2]
