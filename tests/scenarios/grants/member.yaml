about: One scenario that needs nearly every grant of the member role.
stack: { PassableRoles: "arn:aws:iam::444455556666:role/cni", MaxChanging: 1, MemberAccounts: "444455556666" }
clusters:
  - name: prod
    account: "444455556666"
    version: "1.33"
    managed: { vpc-cni: { serviceAccountRoleArn: "arn:aws:iam::444455556666:role/cni" } }
    kubernetes: { selfManaged: { coredns: absent } }
  - name: empty
    account: "444455556666"
    version: "1.33"
    defaults: managed
    managed: { kube-proxy: { podIdentity: true } }
    authenticationMode: CONFIG_MAP
    kubernetes: { nodes: 0 }
policies:
  - id: "${prod}"
    addons: { coredns: ensure, vpc-cni: { configuration: { env: { WARM_IP_TARGET: "3" } } } }
  - { id: "${empty}", addons: { vpc-cni: skip, coredns: skip, kube-proxy: remove } }
timing: { clusterUpgrade: 60s, addon: [6s, 6s] }
delivery: { native: false }
faults: [{ kind: lost-reply, operation: eks:UpdateAddon, times: 1 }]
events:
  - upgrade: { to: "1.34" }
  - { at: 30m, putPolicy: { id: default, mode: sometimes } }
  - { at: 40m, deletePolicy: default }
  - { at: 50m, putPolicy: { id: "${empty}", mode: observe } }
  - { at: 1h, sweep: {} }
expect:
  alerts: [[policy default is invalid]]
  clusters:
    prod:
      sometime:
        - { status: succeeded, findings: [node-groups-behind], says: [workers] }
        - { status: previewed, addons: { vpc-cni: { reason: invalid-policy } } }
      writes: [patch DaemonSet/kube-proxy, UpdateAddon vpc-cni v1.21.1-eksbuild.7, CreateAddon coredns v1.12.4-eksbuild.18]
      access:
        - CreateAccessEntry
        - AssociateAccessPolicy AmazonEKSViewPolicy
        - AssociateAccessPolicy AmazonEKSEditPolicy
        - DisassociateAccessPolicy AmazonEKSEditPolicy
    empty: { writes: [DeleteAddon kube-proxy] }
