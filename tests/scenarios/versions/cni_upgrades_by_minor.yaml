about: vpc-cni is upgraded from 1.18 to 1.21 through the highest build of each minor version that is not denied.
clusters:
  - { name: plain, version: "1.33", defaults: managed, managed: &old { vpc-cni: { version: v1.18.6-eksbuild.1 } } }
  - { name: denying, version: "1.33", defaults: managed, managed: *old }
policies:
  - { id: default, addons: { kube-proxy: skip, coredns: skip } }
  - { id: "${denying}", addons: { vpc-cni: { deny: [v1.20.5] } } }
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    "*": { outcomes: [{ status: succeeded, addons: { vpc-cni: { from: v1.18.6-eksbuild.1, to: v1.21.1-eksbuild.7 } } }] }
    plain:
      writes:
        - UpdateAddon vpc-cni v1.19.6-eksbuild.12
        - UpdateAddon vpc-cni v1.20.5-eksbuild.1
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
    denying:
      writes:
        - UpdateAddon vpc-cni v1.19.6-eksbuild.12
        - UpdateAddon vpc-cni v1.20.4-eksbuild.2
        - UpdateAddon vpc-cni v1.21.1-eksbuild.7
