about: In an opt-in region, the init container comes from a mirror with a port. Only the tags change.
region: af-south-1
clusters:
  - name: prod
    version: "1.33"
    kubernetes:
      patches:
        DaemonSet/aws-node:
          spec: { template: { spec: { initContainers: [{ name: aws-vpc-cni-init, image: "mirror.example:5000/aws/amazon-k8s-cni-init:v1.20.4-eksbuild.2" }] } } }
policies: [{ id: default, addons: { coredns: skip, kube-proxy: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      writes: [patch DaemonSet/aws-node]
      objects:
        DaemonSet/aws-node:
          spec:
            template:
              spec:
                initContainers: [image: "mirror.example:5000/aws/amazon-k8s-cni-init:v1.20.5-eksbuild.1"]
                containers: [image: "877085696533.dkr.ecr.af-south-1.amazonaws.com/amazon-k8s-cni:v1.20.5-eksbuild.1"]
