about: Cilium replaces kube-proxy, is ready and has the API server's address. Bindings that only resemble kube-proxy's are kept.
stack: { KubernetesAccess: provided }
clusters:
  - name: prod
    version: "1.34"
    kubernetes:
      access: rbac
      selfManaged: { vpc-cni: absent }
      cilium: { kubeProxyReplacement: true, directApiServer: true, namespace: cilium }
policies: [{ id: default, customCni: cilium, addons: { kube-proxy: remove } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, findings: [], addons: { kube-proxy: { result: removed, verified: true } } }]
      objects:
        DaemonSet/kube-proxy: null
        ServiceAccount/kube-proxy: null
        ConfigMap/kube-proxy: null
        ConfigMap/kube-proxy-config: null
        ClusterRoleBinding/eks:kube-proxy: null
        ClusterRoleBinding/eks:kube-proxy-fargate: {}
        ClusterRoleBinding/eks:kube-proxy-windows: {}
