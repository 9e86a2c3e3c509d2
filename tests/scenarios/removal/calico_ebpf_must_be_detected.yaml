about: Only Calico's variable confirms eBPF mode. An operator's init container does not, since FelixConfiguration can still disable it.
clusters:
  - name: ebpf
    version: "1.34"
    kubernetes:
      calico: ebpf
      patches:
        DaemonSet/calico-system/calico-node: { spec: { template: { spec: { containers: [{ name: calico-node, env: [&on { name: FELIX_BPFENABLED, value: "true" }] }] } } } }
  - { name: kept-under-the-operator, version: "1.34", kubernetes: { calico: ebpf } }
  - name: kept-iptables
    version: "1.34"
    kubernetes:
      calico: full
      patches:
        DaemonSet/calico-system/calico-node: { spec: { template: { spec: { containers: [{ name: calico-node, env: [{ name: KUBERNETES_SERVICE_HOST, value: api.example.com }] }] } } } }
  - name: kept-by-service-address
    version: "1.34"
    kubernetes:
      calico: ebpf
      patches:
        DaemonSet/calico-system/calico-node: { spec: { template: { spec: { containers: [{ name: calico-node, env: [*on, { name: KUBERNETES_SERVICE_HOST, value: 10.100.0.1 }] }] } } } }
  - name: kept-turned-off
    version: "1.34"
    kubernetes:
      calico: ebpf
      patches:
        DaemonSet/calico-system/calico-node: { spec: { template: { spec: { containers: [{ name: calico-node, env: [{ name: FELIX_BPFENABLED, value: "false" }] }] } } } }
policies: [{ id: default, customCni: calico, addons: { kube-proxy: remove } }]
events: [trigger: {}]
expect:
  clusters:
    ebpf:
      outcomes: [{ status: succeeded, addons: { kube-proxy: { result: removed } } }]
    kept-*:
      outcomes: [{ status: blocked, addons: { kube-proxy: { reason: still-in-use } } }]
      writes: []
