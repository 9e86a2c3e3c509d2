about: A patch of vpc-cni crash-loops, and its images are rolled back.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.33", kubernetes: { access: rbac, images: { crashing: ["cni-init:v1.20.5"] } } }]
policies: [{ id: default, addons: { coredns: skip, kube-proxy: skip, vpc-cni: { version: v1.20.5-eksbuild.1 } } }]
events: [trigger: {}]
expect:
  alerts: [[crash-loop]]
  clusters:
    prod:
      last: { status: failed, addons: { vpc-cni: { result: reverted, reason: crash-loop, to: v1.20.4-eksbuild.2 } } }
      writes: [patch DaemonSet/aws-node, patch DaemonSet/aws-node]
      objects: { DaemonSet/aws-node: { status: { numberReady: 2 } } }
