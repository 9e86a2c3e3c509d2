about: vpc-cni v1.20.5 runs with the agent of v1.20.1. A preview reports it, and a sync updates the agent. Under skip it is only reported.
clusters:
  - name: synced
    version: "1.34"
    kubernetes: &broken
      access: rbac
      selfManaged: { vpc-cni: v1.20.5 }
      patches:
        DaemonSet/aws-node: &old
          spec: { template: { spec: { containers: [{ name: aws-eks-nodeagent, image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/amazon/aws-network-policy-agent:v1.2.4" }] } } }
  - { name: skipped, version: "1.34", kubernetes: *broken }
policies: [id: default, { id: "${skipped}", addons: { vpc-cni: skip } }]
events: [sweep: {}, { at: 1h, trigger: {} }]
expect:
  clusters:
    "*": { sometime: [{ status: previewed, findings: [node-agent-too-old], says: [v1.2.4, v1.2.7] }] }
    synced:
      last: { status: succeeded, findings: [], addons: { vpc-cni: { result: updated } } }
      objects:
        DaemonSet/aws-node: { spec: { template: { spec: { containers: [image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/amazon/aws-network-policy-agent:v1.2.7"] } } } }
    skipped: { last: { findings: [node-agent-too-old] }, writes: [], objects: { DaemonSet/aws-node: *old } }
