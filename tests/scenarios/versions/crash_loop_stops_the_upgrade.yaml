about: vpc-cni 1.22 crashes because it lacks EC2 permissions. The run warns of this, rolls back to 1.21, and never attempts 1.23.
clusters: [{ name: prod, version: "1.33", defaults: managed, kubernetes: { images: { crashing: ["amazon-k8s-cni:v1.22"] } } }]
policies: [{ id: default, addons: { vpc-cni: { version: latest }, coredns: skip, kube-proxy: skip } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      sometime: [says: ["ec2:DescribeSubnets"]]
      outcomes: [{ status: failed, addons: { vpc-cni: { result: reverted, to: v1.21.1-eksbuild.7 } } }]
      writes:
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon vpc-cni v1.22.4-eksbuild.3
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
      objects: { DaemonSet/aws-node: { status: { numberReady: 2 } } }
