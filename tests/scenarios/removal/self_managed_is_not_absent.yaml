about: EKS lists no add-on, yet all three run. Even ensure patches them and installs nothing, and a second run does nothing.
stack: { KubernetesAccess: provided }
clusters: [{ name: prod, version: "1.33", kubernetes: { access: rbac } }]
policies: [{ id: default, addons: { vpc-cni: ensure, kube-proxy: ensure, coredns: ensure } }]
events:
  - upgrade: { to: "1.34" }
  - { at: 2h, trigger: {} }
expect:
  alerts: []
  clusters:
    prod:
      outcomes:
        - status: succeeded
          addons:
            kube-proxy: { result: updated, reason: synced, verified: true }
            vpc-cni: { result: updated, verified: true }
            coredns: { result: updated, reason: synced, verified: true }
        - status: succeeded
          addons: { kube-proxy: { result: unchanged }, vpc-cni: { result: unchanged }, coredns: { result: unchanged } }
      writes: [patch DaemonSet/kube-proxy, patch DaemonSet/aws-node, patch Deployment/coredns]
      access: []
      objects:
        Deployment/coredns:
          spec: { template: { spec: { containers: [image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/eks/coredns:v1.12.4-eksbuild.18"] } } }
          status: { updatedReplicas: 2, readyReplicas: 2 }
