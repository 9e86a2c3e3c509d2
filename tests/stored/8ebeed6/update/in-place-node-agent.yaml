about: The recorded patch of vpc-cni leaves out the node agent. After the upgrade it finishes, and a second patch updates the agent.
delivery: { native: false }
clusters: [{ name: prod, version: "1.33", kubernetes: { access: rbac, selfManaged: { vpc-cni: v1.20.2-eksbuild.1 } } }]
policies: [{ id: default, addons: { coredns: skip, kube-proxy: skip, vpc-cni: { version: v1.20.5-eksbuild.1 } } }]
events: [trigger: {}]
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded, addons: { vpc-cni: { result: updated, to: v1.20.5-eksbuild.1 } } }
      writes: [patch DaemonSet/aws-node, patch DaemonSet/aws-node]
      objects:
        DaemonSet/aws-node:
          spec: { template: { spec: { containers: [image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/amazon/aws-network-policy-agent:v1.2.7-eksbuild.1"] } } }
