about: Another managed add-on is synced, last, only when the policy names it.
clusters:
  - { name: prod, version: "1.33", defaults: managed, managed: { aws-ebs-csi-driver: {}, eks-pod-identity-agent: {} } }
policies: [{ id: default, addons: { aws-ebs-csi-driver: sync } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { aws-ebs-csi-driver: { result: updated } } }]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
        - UpdateAddon aws-ebs-csi-driver v1.52.1-eksbuild.1
