about: A self-managed vpc-cni v1.20.1 runs the node agent that it shipped with. v1.20.5 cannot reach that agent, so both must be updated.
catalogue:
  - { addon: vpc-cni, version: v1.20.1-eksbuild.3, fits: ["1.33", "1.34", "1.35"] }
clusters:
  - name: prod
    version: "1.34"
    kubernetes:
      selfManaged: { vpc-cni: v1.20.1-eksbuild.3 }
      patches:
        DaemonSet/aws-node:
          spec: { template: { spec: { containers: [{ name: aws-eks-nodeagent, image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/amazon/aws-network-policy-agent:v1.2.4-eksbuild.1" }] } } }
policies: [{ id: "${prod}", addons: { vpc-cni: { version: v1.20.5-eksbuild.1 } } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      objects:
        DaemonSet/aws-node:
          spec:
            template:
              spec:
                containers:
                  - image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/amazon-k8s-cni:v1.20.5-eksbuild.1"
                  - image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/amazon/aws-network-policy-agent:v1.2.7-eksbuild.1"
