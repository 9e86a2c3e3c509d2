about: A second upgrade starts as soon as EKS allows it, and the add-ons end on the last version's defaults.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
events:
  - upgrade: { to: "1.34" }
  - { at: 12m 21s, upgrade: { to: "1.35" } }
expect:
  alerts: []
  clusters:
    prod:
      last: { status: succeeded }
      addons:
        kube-proxy: { addonVersion: v1.35.3-eksbuild.18 }
        vpc-cni: { addonVersion: v1.22.4-eksbuild.3 }
        coredns: { addonVersion: v1.13.2-eksbuild.11 }
