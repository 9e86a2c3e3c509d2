about: >-
  One of four nodes is unready, so the rollout stalls before the new image runs anywhere. The unverified template must not remain for the
  next node to run.
clusters:
  - { name: managed, version: "1.33", defaults: managed, kubernetes: &k { nodes: [{ count: 3 }, { count: 1, ready: false }], images: { crashing: ["amazon-k8s-cni:v1.21", "amazon-k8s-cni:v1.20.5"] } } }
  - { name: in-place, version: "1.33", kubernetes: *k }
policies: [{ id: default, addons: { kube-proxy: skip, coredns: skip } }]
timing: { clusterUpgrade: 1m }
events: [upgrade: { to: "1.34" }, { at: 3h, kubernetes: { nodes: 2 } }, { at: 4h, sweep: {} }]
expect:
  clusters: { "*": { objects: { DaemonSet/aws-node: { status: { numberReady: 5 } } } } }
