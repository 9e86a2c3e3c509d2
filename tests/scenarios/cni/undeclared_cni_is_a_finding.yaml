about: Cilium runs, aws-node is absent and the policy declares no CNI. vpc-cni stays absent, with a finding.
clusters: [{ name: prod, version: "1.33", kubernetes: { cilium: {}, selfManaged: { vpc-cni: absent } } }]
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      sometime:
        - status: succeeded
          says: [customCni]
          addons: { vpc-cni: { result: unchanged, reason: absent, verified: true } }
      writes: [patch DaemonSet/kube-proxy, patch Deployment/coredns]
      audit: [undeclared-cni]
      addons: { vpc-cni: null }
      objects: { DaemonSet/aws-node: null }
