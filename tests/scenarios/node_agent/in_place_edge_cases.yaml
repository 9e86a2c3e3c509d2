about: >-
  An agent newer than the release's is not changed. A patch blocks where the agent was removed and the new CNI would need it, and where the
  ClusterRole lacks a rule that the patch release added.
catalogue: [{ addon: vpc-cni, version: v1.21.1-eksbuild.7, defaultFor: ["1.33"] }]
clusters:
  - name: newer
    version: "1.33"
    kubernetes:
      selfManaged: { vpc-cni: v1.20.1 }
      patches:
        DaemonSet/aws-node: &newer
          spec: { template: { spec: { containers: [{ name: aws-eks-nodeagent, image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/amazon/aws-network-policy-agent:v1.3.1" }] } } }
  - name: removed
    version: "1.33"
    kubernetes:
      selfManaged: { vpc-cni: v1.19.2 }
      patches: { DaemonSet/aws-node: { spec: { template: { spec: { containers: [{ name: aws-eks-nodeagent, $patch: delete }] } } } } }
  - { name: old-role, version: "1.33", kubernetes: { access: rbac, selfManaged: { vpc-cni: v1.21.0 } } }
policies: [id: default]
events: [trigger: {}]
expect:
  clusters:
    newer: { last: { addons: { vpc-cni: { result: updated, to: v1.20.5 } } }, objects: { DaemonSet/aws-node: *newer } }
    removed: { last: { addons: { vpc-cni: { result: blocked, says: [NETWORK_POLICY_ENFORCING_MODE] } } }, writes: [] }
    old-role: { last: { addons: { vpc-cni: { reason: missing-permission, says: [clusterpolicyendpoints] } } }, writes: [] }
