about: No DaemonSet has a pod on a Fargate cluster, but the cluster still has nodes. CoreDNS is not removed.
clusters: [{ name: prod, version: "1.34", fargateProfiles: [default], kubernetes: { nodes: [{ kind: fargate, count: 2, pods: 1 }] } }]
policies: [{ id: default, addons: { coredns: remove } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { coredns: { result: blocked, reason: still-in-use } } }]
      writes: []
