about: Without Kubernetes access, an EKS default kube-proxy is adopted. An edited CoreDNS is not, nor is a vpc-cni whose version cannot be read.
stack: { KubernetesAccess: none }
clusters:
  - name: prod
    version: "1.33"
    kubernetes: { patches: { ConfigMap/coredns: &corefile { data: { Corefile: ".:53 {\n  ready\n  forward . 10.9.9.9\n}\n" } } } }
policies: [{ id: default, addons: { kube-proxy: &take { action: ensure, selfManaged: adopt }, coredns: *take, vpc-cni: *take } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes:
        - status: blocked
          addons:
            kube-proxy: { to: v1.34.6-eksbuild.18, verified: false }
            vpc-cni: { result: blocked }
            coredns: { result: blocked, says: [Corefile] }
      addons: { kube-proxy: { status: ACTIVE }, vpc-cni: null, coredns: null }
      objects: { ConfigMap/coredns: *corefile, DaemonSet/aws-node: { metadata: { generation: 1 } } }
