about: The control plane is upgraded and the node groups are not. Add-ons are synced, and the outcome lists the outdated groups.
stack: { KubernetesAccess: provided }
clusters:
  - { name: prod, version: "1.33", defaults: managed, kubernetes: { access: rbac }, nodeGroups: { general: "1.33", batch: "1.32" } }
  - { name: level, version: "1.33", defaults: managed, kubernetes: { access: rbac } }
policies: [id: default]
events:
  - upgrade: { to: "1.34" }
  - { at: 11m, cluster: level, nodeGroups: { workers: "1.34" } }
expect:
  clusters:
    "*":
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
    prod: { outcomes: [{ status: succeeded, findings: [node-groups-behind], says: [general, batch] }] }
    level: { outcomes: [{ status: succeeded, findings: [] }] }
