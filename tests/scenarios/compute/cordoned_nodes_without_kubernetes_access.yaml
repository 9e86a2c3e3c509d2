about: EKS's health issue is sufficient for the run to wait for a schedulable node instead of failing.
stack: { KubernetesAccess: none }
clusters: [{ name: prod, version: "1.33", defaults: managed, kubernetes: { nodes: [{ count: 2, unschedulable: true }] } }]
policies: [id: default]
events:
  - upgrade: { to: "1.34" }
  - { at: 5h, kubernetes: { nodes: 2 } }
expect:
  alerts: []
  clusters:
    prod:
      sometime: [{ status: waiting, addons: { coredns: { result: waiting, reason: waiting-for-nodes } } }]
      outcomes: [{ status: succeeded, addons: { coredns: { result: updated, verified: false } } }]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
      access: []
