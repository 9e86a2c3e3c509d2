about: >-
  The version that an adoption installs crashes. The managed add-on is deleted with preserve, the full pod template is restored, and no
  record contains a value.
clusters:
  - name: prod
    version: "1.33"
    kubernetes: &old
      selfManaged: { vpc-cni: v1.19.9-eksbuild.1 }
      images: { crashing: ["cni:v1.20"] }
      patches: { DaemonSet/aws-node: { spec: { template: { spec: { containers: [{ name: aws-node, env: [{ name: AWS_EC2_ENDPOINT, value: "hunter2.example/?a=<1>&b=é" }] }] } } } } }
  - { name: still-creating, version: "1.33", kubernetes: *old }
  - { name: halts, version: "1.33", kubernetes: *old }
policies:
  - { id: default, addons: { vpc-cni: { selfManaged: adopt }, coredns: skip, kube-proxy: skip } }
  - { id: "${halts}", addons: { vpc-cni: { onFailure: halt } } }
  - { id: "${still-creating}", addons: { vpc-cni: { timeout: 5m } } }
events: [trigger: {}]
expect:
  secrets: [hunter2]
  clusters:
    prod: &back
      outcomes: [{ status: failed, addons: { vpc-cni: { result: reverted, to: v1.19.9-eksbuild.1 } } }]
      addons: { vpc-cni: null }
      objects:
        DaemonSet/aws-node:
          status: { numberReady: 2 }
          spec:
            template:
              spec:
                containers:
                  - image: 602401143452.dkr.ecr.eu-west-1.amazonaws.com/amazon-k8s-cni:v1.19.9-eksbuild.1
                    env: [{ name: VPC_CNI_VERSION, value: v1.19.9 }, { name: AWS_EC2_ENDPOINT, value: "hunter2.example/?a=<1>&b=é" }]
    still-creating: *back
    halts:
      outcomes: [{ status: failed, addons: { vpc-cni: { result: failed, says: [--preserve, rollout undo daemonset/aws-node --to-revision, for v1.19.9-eksbuild.1] } } }]
      addons: { vpc-cni: { status: DEGRADED } }
