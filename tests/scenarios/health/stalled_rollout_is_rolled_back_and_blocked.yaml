about: >-
  An unready node stalls kube-proxy's rollout on three clusters. Each is rolled back and blocked, no circuit breaker opens, CoreDNS
  proceeds, and a sweep sends nothing until more nodes have raised maxUnavailable.
clusters:
  - { name: managed, count: 2, version: "1.33", defaults: managed, kubernetes: &dead { nodes: [{ count: 3 }, { ready: false }] } }
  - { name: in-place, version: "1.33", kubernetes: *dead }
policies: [{ id: default, addons: { vpc-cni: skip } }]
timing: { clusterUpgrade: 1m }
events:
  - upgrade: { to: "1.34" }
  - { at: 3h, sweep: {} }
  - { at: 4h, kubernetes: { nodes: 8 } }
  - { at: 5h, sweep: {} }
expect:
  clusters:
    "*":
      sometime:
        - status: blocked
          addons: { kube-proxy: { result: blocked, reason: nodes-not-ready, says: [node-0004] }, coredns: { result: updated } }
      last: { status: succeeded, addons: { kube-proxy: { result: updated, reason: synced, to: v1.34.6-eksbuild.18 } } }
    managed-*:
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon kube-proxy v1.33.10-eksbuild.18
        - UpdateAddon coredns v1.12.4-eksbuild.18
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
    in-place:
      writes: [patch DaemonSet/kube-proxy, patch DaemonSet/kube-proxy, patch Deployment/coredns, patch DaemonSet/kube-proxy]
