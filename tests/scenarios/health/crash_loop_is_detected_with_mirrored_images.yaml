about: A webhook rewrites every pod's images to a mirror. A crash loop is still detected immediately, in a DaemonSet and in a Deployment.
clusters:
  - name: prod
    version: "1.33"
    kubernetes: { images: { mirror: mirror.example, crashing: ["kube-proxy:v1.34", "coredns:v1.12.4"] } }
policies: [{ id: default, order: parallel, addons: { vpc-cni: skip } }]
timing: { clusterUpgrade: 1m }
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: failed, addons: { kube-proxy: &crashed { result: reverted, reason: crash-loop }, coredns: *crashed } }]
      noWriteAfter: 5m
