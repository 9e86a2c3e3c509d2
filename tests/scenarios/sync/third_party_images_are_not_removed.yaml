about: The workloads have the EKS default names but run third-party images. They are neither synced nor removed.
clusters:
  - name: prod
    version: "1.33"
    kubernetes:
      nodes: 0
      patches:
        DaemonSet/kube-proxy:
          spec: { template: { spec: { containers: [{ name: kube-proxy, image: "public.ecr.aws/eks-distro/kubernetes/kube-proxy:v1.33.4-eks-1-33-13" }] } } }
        Deployment/coredns:
          spec: { template: { spec: { containers: [{ name: coredns, image: "example.com/own-dns:v1.12.1" }] } } }
policies: [{ id: default, addons: { coredns: remove, vpc-cni: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { kube-proxy: &odd { result: blocked, reason: unrecognised-workload }, coredns: *odd } }]
      writes: []
