about: A mistyped affinity excludes aws-node from every node. Zero ready pods of zero desired is not a success.
clusters: [{ name: prod, version: "1.34", defaults: managed }]
policies:
  - id: default
    addons:
      vpc-cni:
        configuration:
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [matchExpressions: [{ key: pool, operator: In, values: [wokers] }]]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: failed, addons: { vpc-cni: { result: reverted } } }]
      objects: { DaemonSet/aws-node: { status: { numberReady: 2 } } }
