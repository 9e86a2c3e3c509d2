about: With three updates in progress, most polls query only one.
timing: { addon: [150s, 150s], addonLag: 0s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34", defaults: managed, managed: { kube-proxy: { version: v1.33.10-eksbuild.18 }, vpc-cni: { version: v1.20.4-eksbuild.2 }, coredns: { version: v1.12.1-eksbuild.2 } } }]
policies: [{ id: default, order: parallel }]
events: [trigger: {}]
expect:
  calls: { "eks:DescribeUpdate": { atMost: 60 } }
  clusters:
    prod: { outcomes: [status: succeeded] }
