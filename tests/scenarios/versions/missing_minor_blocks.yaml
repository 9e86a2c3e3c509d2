about: With 1.19 missing from the catalogue, vpc-cni cannot be upgraded from 1.18. The other add-ons proceed.
catalogue:
  - { addon: vpc-cni, version: v1.19.2-eksbuild.1, withdrawn: true }
  - { addon: vpc-cni, version: v1.19.6-eksbuild.7, withdrawn: true }
  - { addon: vpc-cni, version: v1.19.6-eksbuild.12, withdrawn: true }
clusters: [{ name: prod, version: "1.33", defaults: managed, managed: { vpc-cni: { version: v1.18.6-eksbuild.1 } } }]
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { vpc-cni: { result: blocked, reason: missing-step, says: ["1.19"] } } }]
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18, UpdateAddon coredns v1.12.4-eksbuild.18]
