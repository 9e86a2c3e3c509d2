about: An update preserves a manual edit of a managed add-on, unless the policy sets conflicts to overwrite.
clusters:
  - name: kept
    version: "1.33"
    defaults: managed
    kubernetes: &edited
      patches:
        DaemonSet/aws-node: &edit
          spec: { template: { spec: { containers: [{ name: aws-node, env: [{ name: WARM_ENI_TARGET, value: "7" }] }] } } }
  - { name: overwritten, version: "1.33", defaults: managed, kubernetes: *edited }
policies:
  - id: default
  - { id: "${overwritten}", addons: { vpc-cni: { conflicts: overwrite } } }
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    kept:
      outcomes: [status: succeeded]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
      objects: { DaemonSet/aws-node: *edit }
    overwritten:
      outcomes: [status: succeeded]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7 OVERWRITE
        - UpdateAddon coredns v1.12.4-eksbuild.18
