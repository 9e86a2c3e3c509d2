about: aws-node is disabled by an affinity that no node matches, which is treated like a selector.
clusters:
  - name: prod
    version: "1.33"
    kubernetes:
      cilium: {}
      patches:
        DaemonSet/aws-node:
          spec:
            template:
              spec:
                affinity:
                  nodeAffinity:
                    requiredDuringSchedulingIgnoredDuringExecution:
                      nodeSelectorTerms: [matchExpressions: [{ key: no-such-label, operator: Exists }]]
policies: [{ id: default, addons: { kube-proxy: skip, coredns: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { vpc-cni: { result: skipped, reason: parked } } }]
      writes: []
