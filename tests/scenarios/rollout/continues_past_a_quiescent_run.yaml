about: During the soak a run changes CoreDNS again and stays open on another add-on. CoreDNS is healthy, so the second wave starts.
clusters:
  - { name: canary, version: "1.33", defaults: managed }
  - { name: prod, version: "1.33", defaults: managed }
timing: { addon: [30s, 30s] }
policies:
  - { id: default, wave: 1, addons: { coredns: { version: latest } } }
  - { id: "${canary}", wave: 0 }
events:
  - sweep: {}
  - { at: 10m, rollout: { soak: 1h } }
  - at: 20m
    putPolicy: { id: "${canary}", wave: 0, addons: { kube-proxy: { version: v9.9.9-eksbuild.9 }, coredns: { configuration: { replicaCount: 3 } } } }
  - { at: 25m, cluster: canary, trigger: {} }
expect:
  clusters:
    canary: { writes: [UpdateAddon coredns *, UpdateAddon coredns *] }
    prod: { writes: [UpdateAddon coredns *] }
