about: EKS takes 15 minutes to delete the first attempt's add-on. Its conflicts still allow the second attempt.
clusters: [{ name: prod, version: "1.33", kubernetes: { selfManaged: { coredns: v1.12.0-eksbuild.1 } } }]
policies: [{ id: default, addons: { coredns: { selfManaged: adopt }, vpc-cni: skip, kube-proxy: skip } }]
timing: { addon: [15m, 15m] }
events: [trigger: {}]
runFor: 2h
expect:
  calls: { "eks:CreateAddon": { atLeast: 2, atMost: 2 } }
  clusters:
    prod: { outcomes: [status: succeeded] }
