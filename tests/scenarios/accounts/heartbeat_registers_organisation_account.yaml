about: In GovCloud, an account of the organisation is swept once its heartbeat has registered it.
region: us-gov-west-1
stack: { OrganizationId: o-a1b2c3d4e5 }
delivery: { cloudTrail: false, native: false }
clusters: [{ name: member, account: "444455556666", region: us-gov-east-1, version: "1.33", defaults: managed }]
policies: [id: default]
events:
  - upgrade: { to: "1.34" }
  - { at: 30m, heartbeat: {} }
  - { at: 1h, sweep: {} }
expect:
  clusters:
    member:
      outcomes: [status: succeeded]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
