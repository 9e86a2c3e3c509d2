about: A version that was reverted is not applied by a sweep or a policy edit. A trigger retries it.
clusters: [{ name: prod, version: "1.33", kubernetes: { images: { crashing: ["kube-proxy:v1.34"] } } }]
policies: [{ id: default, applyOn: [upgrade, schedule, policy-change], addons: { coredns: skip, vpc-cni: skip } }]
events:
  - upgrade: { to: "1.34" }
  - { at: 1h, sweep: {} }
  - { at: 2h, putPolicy: { id: "${prod}", wave: 2 } }
  - { at: 3h, kubernetes: { images: { crashing: [] } } }
  - { at: 4h, trigger: {} }
expect:
  clusters:
    prod:
      sometime: [addons: { kube-proxy: { result: reverted } }]
      last: { status: succeeded, addons: { kube-proxy: { result: updated } } }
      writes: [patch DaemonSet/kube-proxy, patch DaemonSet/kube-proxy, patch DaemonSet/kube-proxy]
