about: The three default add-ons are removed from a new Cilium cluster before any node joins, and a later install has no conflict.
stack: { KubernetesAccess: provided }
clusters: [{ name: fresh, version: "1.34", exists: false, kubernetes: { nodes: 0, access: rbac } }]
policies:
  - { id: "${fresh}", customCni: cilium, addons: { vpc-cni: remove, kube-proxy: remove, coredns: remove } }
events:
  - create: {}
  - { at: 1h, kubernetes: { nodes: 2 } }
  - { at: 2h, deletePolicy: "${fresh}" }
  - { at: 3h, createAddon: { addonName: coredns, addonVersion: v1.13.2-eksbuild.21, resolveConflicts: NONE } }
expect:
  alerts: []
  clusters:
    fresh:
      sometime:
        - status: succeeded
          findings: []
          addons:
            vpc-cni: { result: removed, reason: removed, verified: true }
            kube-proxy: { result: removed, reason: removed, verified: true }
            coredns: { result: removed, reason: removed, verified: true }
      noWriteAfter: 20m
      access: []
      addons: { coredns: { status: ACTIVE } }
      objects:
        DaemonSet/aws-node: null
        ServiceAccount/aws-node: null
        ClusterRole/aws-node: null
        ClusterRoleBinding/aws-node: null
        DaemonSet/kube-proxy: null
        ConfigMap/kube-proxy-config: null
