about: With `timeout` 20m, the step times out before EKS does at 25m. The crashing version must still be rolled back.
clusters: [{ name: prod, version: "1.33", defaults: managed, kubernetes: { images: { crashing: ["amazon-k8s-cni:v1.21"] } } }]
policies: [{ id: default, addons: { kube-proxy: skip, coredns: skip, vpc-cni: { timeout: 20m } } }]
timing: { clusterUpgrade: 1m }
events: [upgrade: { to: "1.34" }, { at: 2h, sweep: {} }]
expect:
  clusters: { prod: { addons: { vpc-cni: { addonVersion: v1.20.4-eksbuild.2 } } } }
