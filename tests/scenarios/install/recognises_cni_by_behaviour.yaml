about: >-
  aws-node is absent. A DaemonSet of any name that writes the CNI configuration blocks ensure, and so do nodes that cannot be inspected. A
  DaemonSet that only reads the configuration, or adds a plugin to it, does not.
clusters:
  - name: blocked-unknown
    version: "1.34"
    kubernetes:
      selfManaged: &absent { vpc-cni: absent }
      objects:
        - kind: DaemonSet
          metadata: { name: own-network }
          spec: &writer
            selector: &selector { matchLabels: { app: net } }
            template:
              metadata: &metadata { labels: { app: net } }
              spec:
                initContainers: [{ name: install, image: "example.com/net:1", volumeMounts: [{ name: conf, mountPath: /conf }] }]
                containers: [{ name: net, image: "example.com/net:1" }]
                volumes: &volumes [{ name: conf, hostPath: { path: /etc/cni/net.d/ } }]
  - { name: blocked-flannel, version: "1.34", kubernetes: { selfManaged: *absent, objects: [{ kind: DaemonSet, metadata: { name: kube-flannel-ds, namespace: kube-flannel }, spec: *writer }] } }
  - { name: blocked-unreadable, version: "1.34", kubernetes: { selfManaged: *absent, access: forbidden } }
  - { name: installed-plugin, version: "1.34", kubernetes: { selfManaged: *absent, objects: [{ kind: DaemonSet, metadata: { name: istio-cni-node }, spec: *writer }] } }
  - { name: installed-multus, version: "1.34", kubernetes: { selfManaged: *absent, objects: [{ kind: DaemonSet, metadata: { name: kube-multus-ds }, spec: *writer }] } }
  - name: installed-reader
    version: "1.34"
    kubernetes:
      selfManaged: *absent
      objects:
        - kind: DaemonSet
          metadata: { name: scanner }
          spec:
            selector: *selector
            template:
              metadata: *metadata
              spec:
                containers: [{ name: scan, image: "example.com/scan:1", volumeMounts: [{ name: conf, mountPath: /conf, readOnly: true }] }]
                volumes: *volumes
policies: [{ id: default, addons: { vpc-cni: ensure } }]
events: [trigger: {}]
expect:
  clusters:
    blocked-*: { last: { addons: { vpc-cni: { result: blocked } } }, writes: [] }
    blocked-unknown: { last: { addons: { vpc-cni: { says: [own-network] } } } }
    blocked-flannel: { last: { says: ["customCni: flannel"] } }
    installed-*: { last: { addons: { vpc-cni: { result: installed } } } }
