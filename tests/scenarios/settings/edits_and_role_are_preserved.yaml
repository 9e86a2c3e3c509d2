about: aws-node has an IAM role and an edited environment. An in-place sync preserves them, and an adoption migrates them.
stack: { PassableRoles: "arn:aws:iam::111122223333:role/cni" }
clusters:
  - name: in-place
    version: "1.33"
    kubernetes: &edited
      patches: &edits
        ServiceAccount/aws-node: { metadata: { annotations: { eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/cni" } } }
        DaemonSet/aws-node:
          spec:
            template:
              spec:
                initContainers: [{ name: aws-vpc-cni-init, env: [{ name: DISABLE_TCP_EARLY_DEMUX, value: "true" }] }]
                containers:
                  - name: aws-node
                    env:
                      - { name: ENABLE_POD_ENI, value: "true" }
                      - { name: AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG, value: "true" }
                      - { name: ENI_CONFIG_LABEL_DEF, value: topology.kubernetes.io/zone }
                      - { name: WARM_IP_TARGET, value: "5" }
                      - { name: ADDITIONAL_ENI_TAGS, value: '{"team":"hunter2"}' }
  - { name: adopt, version: "1.33", kubernetes: *edited }
policies:
  - { id: default, addons: { kube-proxy: skip, coredns: skip } }
  - { id: "${adopt}", addons: { vpc-cni: { selfManaged: adopt } } }
events: [upgrade: { to: "1.34" }]
expect:
  secrets: [hunter2]
  clusters:
    "*":
      outcomes: [{ status: succeeded, addons: { vpc-cni: { result: updated, verified: true } } }]
      objects: *edits
    in-place: { writes: [patch DaemonSet/aws-node] }
    adopt:
      writes: [CreateAddon vpc-cni v1.20.4-eksbuild.2, UpdateAddon vpc-cni v1.21.1-eksbuild.7]
      addons:
        vpc-cni:
          serviceAccountRoleArn: "arn:aws:iam::111122223333:role/cni"
          configuration:
            env: { ENABLE_POD_ENI: "true", AWS_VPC_K8S_CNI_CUSTOM_NETWORK_CFG: "true", WARM_IP_TARGET: "5" }
            init: { env: { DISABLE_TCP_EARLY_DEMUX: "true" } }
