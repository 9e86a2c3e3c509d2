about: Kubernetes throttles a patch, fails the next and loses the response to the third. Each workload is patched once.
timing: { clusterUpgrade: 1m }
clusters: [{ name: prod, version: "1.33" }]
policies: [{ id: default, addons: { vpc-cni: skip } }]
faults:
  - { kind: throttle, operation: "kubernetes:patch", times: 1 }
  - { kind: server-error, operation: "kubernetes:patch", times: 1 }
  - { kind: lost-reply, operation: "kubernetes:patch", times: 1 }
events: [upgrade: { to: "1.34" }]
expect:
  alerts: []
  calls: { "kubernetes:patch": { atLeast: 4 } }
  clusters:
    prod:
      outcomes: [status: succeeded]
      writes: [patch DaemonSet/kube-proxy, patch Deployment/coredns]
