about: EKS rewrites kube-proxy's configuration file without restarting its pods, so the outcome advises a restart. A new version restarts them anyway.
clusters:
  - { name: settings-alone, version: "1.34", defaults: managed }
  - { name: with-a-version, version: "1.34", managed: { kube-proxy: { version: v1.33.10-eksbuild.18 } } }
policies: [{ id: default, addons: { kube-proxy: { configuration: { mode: ipvs } }, vpc-cni: skip, coredns: skip } }]
events: [trigger: {}]
expect:
  clusters:
    settings-alone:
      outcomes: [{ status: succeeded, findings: [not-delivered], says: [rollout restart daemonset/kube-proxy] }]
      objects: { DaemonSet/kube-proxy: { metadata: { generation: 1 } } }
    with-a-version:
      outcomes: [{ status: succeeded, findings: [], addons: { kube-proxy: { result: updated } } }]
