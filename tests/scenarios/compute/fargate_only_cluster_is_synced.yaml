about: On Fargate the DaemonSets have zero desired pods and are not disabled, so all three add-ons are synced.
clusters:
  - { name: granted, version: "1.33", fargateProfiles: [default], kubernetes: { nodes: &nodes [{ kind: fargate, count: 2 }] } }
  - { name: bound, version: "1.33", fargateProfiles: [default], kubernetes: { nodes: *nodes, access: rbac } }
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    "*":
      outcomes: [status: succeeded]
      writes: [patch DaemonSet/kube-proxy, patch DaemonSet/aws-node, patch Deployment/coredns]
