about: A managed vpc-cni is upgraded stepwise across three minor versions and keeps its IAM role and its values.
stack: { PassableRoles: "arn:aws:iam::111122223333:role/cni" }
clusters:
  - name: prod
    version: "1.33"
    defaults: managed
    managed:
      vpc-cni:
        version: v1.18.3-eksbuild.1
        serviceAccountRoleArn: "arn:aws:iam::111122223333:role/cni"
        configurationValues: "env:\n  ADDITIONAL_ENI_TAGS: hunter2\n"
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  secrets: [hunter2]
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { vpc-cni: { result: updated, from: v1.18.3-eksbuild.1, to: v1.21.1-eksbuild.7 } } }]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.19.6-eksbuild.12
        - UpdateAddon vpc-cni v1.20.5-eksbuild.1
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
      addons:
        vpc-cni:
          serviceAccountRoleArn: "arn:aws:iam::111122223333:role/cni"
          configuration: { env: { ADDITIONAL_ENI_TAGS: hunter2 } }
