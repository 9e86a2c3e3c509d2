about: EKS reports success but the role is missing, so the step fails and the stepwise upgrade stops.
stack: { PassableRoles: "arn:aws:iam::111122223333:role/cni" }
clusters:
  - name: prod
    version: "1.33"
    defaults: managed
    managed: { vpc-cni: { version: v1.19.6-eksbuild.7, serviceAccountRoleArn: "arn:aws:iam::111122223333:role/cni" } }
policies: [{ id: default, addons: { vpc-cni: { onFailure: halt } } }]
mishaps: [{ addon: vpc-cni, ends: loses-role }]
events: [upgrade: { to: "1.34" }]
expect:
  alerts: [[prod, vpc-cni]]
  clusters:
    prod:
      outcomes: [{ status: failed, addons: { vpc-cni: { result: failed, reason: not-delivered } } }]
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18, UpdateAddon vpc-cni v1.20.5-eksbuild.1]
