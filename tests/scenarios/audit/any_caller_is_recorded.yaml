about: Whoever upgrades the cluster, the run happens and the audit record names them.
clusters:
  - { name: role, version: "1.33", defaults: managed }
  - { name: oidc, version: "1.33", defaults: managed }
  - { name: user, version: "1.33", defaults: managed }
  - { name: root, version: "1.33", defaults: managed }
  - { name: service, version: "1.33", defaults: managed }
policies: [id: default]
events:
  - { cluster: role, upgrade: { to: "1.34", by: role } }
  - { cluster: oidc, upgrade: { to: "1.34", by: oidc } }
  - { cluster: user, upgrade: { to: "1.34", by: user } }
  - { cluster: root, upgrade: { to: "1.34", by: root } }
  - { cluster: service, upgrade: { to: "1.34", by: service } }
expect:
  clusters:
    "*":
      outcomes: [status: succeeded]
      writes:
        - UpdateAddon kube-proxy v1.34.6-eksbuild.18
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
        - UpdateAddon coredns v1.12.4-eksbuild.18
    role: { audit: [assumed-role/platform/terraform] }
    oidc: { audit: [assumed-role/pipeline/deploy] }
    user: { audit: [user/operator] }
    root: { audit: ["111122223333:root"] }
    service: { audit: [cloudformation.amazonaws.com] }
