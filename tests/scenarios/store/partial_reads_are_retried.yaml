about: >-
  Every read of policies leaves keys unprocessed, and the first transactions are cancelled by a throttle. Every level still applies, and
  each change is made once.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies:
  - { id: default, addons: { coredns: skip } }
  - { id: "account:111122223333", addons: { vpc-cni: skip } }
  - { id: "${prod}", addons: { kube-proxy: { version: default } } }
faults:
  - { kind: failed-entries, operation: dynamodb:BatchGetItem }
  - { kind: failed-entries, operation: dynamodb:TransactWriteItems, times: 3 }
timing: { clusterUpgrade: 1m, addon: [12s, 15s] }
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod: { outcomes: [status: succeeded], writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18] }
