about: During the soak a run completes CoreDNS and stays open on another add-on. CoreDNS then crashes, and the health check still detects it.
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
  - { at: 20m, putPolicy: { id: "${canary}", wave: 0, addons: { kube-proxy: { version: v9.9.9-eksbuild.9 } } } }
  - { at: 25m, cluster: canary, trigger: {} }
  - { at: 40m, cluster: canary, kubernetes: { images: { crashing: ["coredns:v1.13"] } } }
expect:
  alerts: [[started rollout], [kube-proxy blocked], [stopped, coredns is not healthy]]
  clusters:
    prod: { writes: [] }
