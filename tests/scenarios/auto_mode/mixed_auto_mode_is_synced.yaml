about: Auto Mode with one standard node still needs all three add-ons, so they are synced.
clusters: [{ name: prod, version: "1.33", autoMode: true, kubernetes: { nodes: [{ kind: auto, pods: 1 }, {}] } }]
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [status: succeeded]
      writes: [patch DaemonSet/kube-proxy, patch DaemonSet/aws-node, patch Deployment/coredns]
