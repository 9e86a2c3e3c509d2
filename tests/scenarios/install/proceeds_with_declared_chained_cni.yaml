about: Antrea's mode cannot be read, so the policy's cniMode of chained applies. A DaemonSet that writes /etc and /opt is a CNI.
clusters:
  - name: antrea
    version: "1.34"
    kubernetes:
      selfManaged: { vpc-cni: absent }
      objects:
        - kind: DaemonSet
          metadata: { name: antrea-agent }
          spec: &w
            selector: { matchLabels: { app: net } }
            template: { metadata: { labels: { app: net } }, spec: { hostNetwork: true, containers: [{ name: net, image: "example.com/net:1", volumeMounts: [{ name: conf, mountPath: /host/etc }, { name: bin, mountPath: /host/opt }] }], volumes: [{ name: conf, hostPath: { path: /etc } }, { name: bin, hostPath: { path: /opt } }] } }
  - { name: etc-mount, version: "1.34", kubernetes: { selfManaged: { vpc-cni: absent }, objects: [{ kind: DaemonSet, metadata: { name: net }, spec: *w }] } }
policies: [{ id: default, addons: { vpc-cni: ensure } }, { id: "${antrea}", customCni: antrea, cniMode: chained, addons: { vpc-cni: ensure } }]
events: [trigger: {}]
expect: { clusters: { antrea: { last: { addons: { vpc-cni: { result: installed } } } }, etc-mount: { writes: [] } } }
