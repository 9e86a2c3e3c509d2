about: A digest, a missing tag and an extra container each block a sync, with the reason.
clusters:
  - name: prod
    version: "1.33"
    kubernetes:
      patches:
        DaemonSet/kube-proxy:
          spec: { template: { spec: { containers: [{ name: kube-proxy, image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/eks/kube-proxy:v1.33.10-minimal-eksbuild.18@sha256:0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f0f" }] } } }
        Deployment/coredns:
          spec: { template: { spec: { containers: [{ name: coredns, image: "mirror.example:5000/eks/coredns" }] } } }
        DaemonSet/aws-node:
          spec: { template: { spec: { containers: [{ name: sidecar, image: "example.com/sidecar:1" }] } } }
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes:
        - status: blocked
          addons:
            kube-proxy: { result: blocked, reason: unrecognised-workload, says: [digest] }
            coredns: { result: blocked, reason: unrecognised-workload, says: [tag] }
            vpc-cni: { result: blocked, reason: unrecognised-workload, says: [sidecar] }
      writes: []
