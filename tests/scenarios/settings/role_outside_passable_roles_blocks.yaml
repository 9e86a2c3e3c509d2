about: A role outside PassableRoles blocks vpc-cni, which is never updated without it. The other add-ons proceed.
clusters:
  - name: prod
    version: "1.33"
    defaults: managed
    managed: { vpc-cni: { serviceAccountRoleArn: "arn:aws:iam::111122223333:role/cni" } }
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes:
        - status: blocked
          addons: { vpc-cni: { result: blocked, reason: role-not-passable, says: ["arn:aws:iam::111122223333:role/cni"] } }
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18, UpdateAddon coredns v1.12.4-eksbuild.18]
      addons: { vpc-cni: { serviceAccountRoleArn: "arn:aws:iam::111122223333:role/cni" } }
