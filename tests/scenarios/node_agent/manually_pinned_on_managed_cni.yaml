about: >-
  PRESERVE keeps a manually set image. An agent that is incompatible with the target blocks the update, or causes a rollback if it matched
  the installed release's agent. A step that leaves any other image unchanged does not succeed.
catalogue: [{ addon: vpc-cni, version: v1.20.1-eksbuild.3, fits: ["1.34"] }]
clusters:
  - name: older
    version: "1.34"
    defaults: managed
    managed: &installed { vpc-cni: { version: v1.20.1-eksbuild.3 } }
    kubernetes:
      patches: { DaemonSet/aws-node: { spec: { template: { spec: { containers: [{ name: aws-eks-nodeagent, image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/amazon/aws-network-policy-agent:v1.2.3" }] } } } } }
  - name: mirrored
    version: "1.34"
    defaults: managed
    managed: *installed
    kubernetes:
      patches: { DaemonSet/aws-node: { spec: { template: { spec: { containers: [{ name: aws-eks-nodeagent, image: "mirror.example/aws-network-policy-agent:v1.2.4" }] } } } } }
  - name: init
    version: "1.34"
    defaults: managed
    managed: *installed
    kubernetes:
      patches: { DaemonSet/aws-node: { spec: { template: { spec: { initContainers: [{ name: aws-vpc-cni-init, image: "mirror.example/amazon-k8s-cni-init:v1.20.1" }] } } } } }
  - name: compatible
    version: "1.34"
    defaults: managed
    managed: *installed
    kubernetes:
      patches: { DaemonSet/aws-node: { spec: { template: { spec: { containers: [{ name: aws-eks-nodeagent, image: "mirror.example/aws-network-policy-agent:v1.2.6" }] } } } } }
policies: [{ id: default, addons: { kube-proxy: skip, coredns: skip } }]
events: [trigger: {}]
expect:
  clusters:
    older: { last: { addons: { vpc-cni: { result: blocked, reason: conflict, says: [v1.2.3] } } }, writes: [] }
    mirrored: { last: { addons: { vpc-cni: { result: reverted, to: v1.20.1-eksbuild.3, says: [every new pod fails] } } } }
    init: { last: { addons: { vpc-cni: { result: failed, reason: not-delivered, says: [aws-vpc-cni-init] } } } }
    compatible: { last: { addons: { vpc-cni: { result: failed, reason: not-delivered, says: [aws-eks-nodeagent] } } } }
