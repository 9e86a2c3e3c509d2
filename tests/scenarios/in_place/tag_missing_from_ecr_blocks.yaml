about: ECR does not have the target tag, which is detected before any write.
clusters: [{ name: prod, version: "1.33" }]
missingImages: ["kube-proxy:v1.34"]
policies: [{ id: default, addons: { vpc-cni: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { kube-proxy: { result: blocked, reason: image-not-found }, coredns: { result: updated } } }]
      writes: [patch Deployment/coredns]
