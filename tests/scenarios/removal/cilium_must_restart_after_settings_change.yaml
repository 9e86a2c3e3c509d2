about: Cilium's kube-proxy replacement is enabled, but its pods still run the old settings. kube-proxy is not removed until they restart.
clusters: [{ name: prod, version: "1.34", kubernetes: { cilium: { directApiServer: true } } }]
policies: [{ id: default, customCni: cilium, addons: { kube-proxy: remove } }]
events:
  - kubernetes: { patches: { ConfigMap/cilium-config: { data: { kube-proxy-replacement: "true" } } } }
  - { at: 10m, trigger: {} }
  - { at: 1h, kubernetes: { patches: { DaemonSet/cilium: { spec: { template: { metadata: { annotations: { kubectl.kubernetes.io/restartedAt: now } } } } } } } }
  - { at: 2h, sweep: {} }
expect:
  clusters:
    prod:
      outcomes:
        - { status: blocked, addons: { kube-proxy: { reason: still-in-use, says: [has not restarted] } } }
        - { status: succeeded, addons: { kube-proxy: { result: removed } } }
      noWriteBefore: 2h
