about: An account without the member role does not stop the sweep from reaching the others.
stack: { MemberAccounts: ["222233334444", "444455556666"] }
accountsWithoutRole: ["222233334444"]
delivery: { lost: 1 }
clusters:
  - { name: unreachable, account: "222233334444", version: "1.33", defaults: managed }
  - { name: member, account: "444455556666", version: "1.33", defaults: managed }
policies: [id: default]
events:
  - upgrade: { to: "1.34" }
  - { at: 1h, sweep: {} }
expect:
  clusters:
    unreachable: { writes: [] }
    member:
      outcomes: [status: succeeded]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
