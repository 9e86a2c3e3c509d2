about: A selector excludes aws-node and kube-proxy from every node, and CoreDNS has no replicas. None is re-enabled or reported as healthy.
clusters:
  - name: provided
    version: "1.33"
    kubernetes: &parked
      access: rbac
      cilium: { kubeProxyReplacement: true, directApiServer: true }
      patches:
        DaemonSet/aws-node: &off { spec: { template: { spec: { nodeSelector: { io.cilium/aws-node-enabled: "true" } } } } }
        DaemonSet/kube-proxy: *off
        Deployment/coredns: { spec: { replicas: 0 } }
  - { name: managed, version: "1.33", defaults: managed, kubernetes: { <<: *parked, access: entries } }
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    "*":
      outcomes:
        - status: succeeded
          addons:
            vpc-cni: { result: skipped, reason: parked }
            kube-proxy: { result: skipped, reason: parked }
            coredns: { result: skipped, reason: parked }
      writes: []
