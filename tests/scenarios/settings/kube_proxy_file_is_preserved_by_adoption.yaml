about: kube-proxy's configuration file was edited manually. An adoption never overwrites it.
clusters:
  - name: prod
    version: "1.33"
    kubernetes:
      selfManaged: { kube-proxy: v1.33.0-minimal-eksbuild.2 }
      patches: &edits
        ConfigMap/kube-proxy-config:
          data: { config: "apiVersion: kubeproxy.config.k8s.io/v1alpha1\nkind: KubeProxyConfiguration\nmode: \"ipvs\"\nconntrack:\n  min: 524288\n" }
policies: [{ id: default, addons: { kube-proxy: { selfManaged: adopt }, vpc-cni: skip, coredns: skip } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { kube-proxy: { result: blocked, says: [kube-proxy-config] } } }]
      addons: { kube-proxy: null }
      objects: *edits
