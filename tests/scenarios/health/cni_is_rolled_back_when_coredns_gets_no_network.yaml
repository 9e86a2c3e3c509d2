about: On an idle cluster, CoreDNS's pods are the first to need the new CNI. The CNI is rolled back, and CoreDNS then starts.
clusters:
  - { name: managed, version: "1.33", defaults: managed, kubernetes: &k { nodes: 3, images: { failingNewPods: ["cni:v1.21", "cni:v1.20.5"] } } }
  - { name: inplace, version: "1.33", kubernetes: *k }
policies: [id: default]
timing: { clusterUpgrade: 1m }
events: [upgrade: { to: "1.34" }]
expect: { clusters: { "*": { last: { addons: { vpc-cni: { result: reverted, says: [FailedCreatePodSandBox] }, coredns: { result: updated } } } } } }
