about: The first wave's Kubernetes API stops responding during the soak. Its health cannot be verified, so the second wave never starts.
clusters:
  - { name: canary, version: "1.33", kubernetes: { access: rbac } }
  - { name: prod, version: "1.33", defaults: managed }
policies:
  - { id: default, wave: 1, addons: { coredns: { version: latest }, vpc-cni: skip, kube-proxy: skip } }
  - { id: "${canary}", wave: 0 }
events:
  - sweep: {}
  - { at: 10m, rollout: { soak: 1h } }
  - { at: 40m, cluster: canary, kubernetes: { endpoint: refuses } }
expect:
  alerts: [[started rollout], [stopped, could not be checked]]
  clusters:
    canary: { writes: [patch Deployment/coredns] }
    prod: { writes: [] }
