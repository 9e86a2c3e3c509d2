about: A CNI on Pod Identity is blocked where the agent is missing, and keeps its association where it is not.
clusters:
  - { name: without, version: "1.33", defaults: managed, managed: { vpc-cni: { podIdentity: true } } }
  - { name: with, version: "1.33", defaults: managed, managed: { vpc-cni: { podIdentity: true }, eks-pod-identity-agent: {} } }
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    without:
      outcomes:
        - status: blocked
          addons: { vpc-cni: { result: blocked, reason: pod-identity-agent-missing, says: [eks-pod-identity-agent] } }
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18, UpdateAddon coredns v1.12.4-eksbuild.18]
    with:
      outcomes: [status: succeeded]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
      addons: { vpc-cni: { podIdentity: true } }
