about: The hub syncs its own other regions and a listed account, and ignores an unlisted account.
stack: { MemberAccounts: ["444455556666"], Regions: [us-east-1] }
clusters:
  - { name: own, region: us-east-1, version: "1.33", defaults: managed }
  - { name: member, account: "444455556666", region: us-east-1, version: "1.33", defaults: managed }
  - { name: stranger, account: "999988887777", version: "1.33", defaults: managed }
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    own: &synced
      outcomes: [{ status: succeeded, addons: { coredns: { verified: true } } }]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
    member: *synced
    stranger: { outcomes: [], writes: [], access: [] }
