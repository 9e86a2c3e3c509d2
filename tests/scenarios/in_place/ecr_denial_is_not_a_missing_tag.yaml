about: ECR denies the tag lookup. The sync proceeds, and the rollout verifies the tag.
clusters: [{ name: prod, version: "1.33" }]
policies: [{ id: default, addons: { vpc-cni: skip, coredns: skip } }]
faults: [{ kind: denied, operation: "ecr:*" }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { kube-proxy: { result: updated } } }]
      writes: [patch DaemonSet/kube-proxy]
