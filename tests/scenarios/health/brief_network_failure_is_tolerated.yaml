about: New pods fail to get a network for under two minutes after a CNI update, and then start. The update is not rolled back.
clusters:
  - { name: prod, version: "1.34", kubernetes: { nodes: 8, images: { failingNewPods: ["cni:v1.20.5"] }, selfManaged: { vpc-cni: v1.20.4-eksbuild.2 } } }
policies: [{ id: default, addons: { kube-proxy: skip, coredns: skip, vpc-cni: { version: v1.20.5-eksbuild.1 } } }]
events:
  - trigger: {}
  - at: 35s
    kubernetes:
      objects:
        - kind: DaemonSet
          metadata: { name: shop, namespace: default }
          spec:
            selector: { matchLabels: { app: shop } }
            template: { metadata: { labels: { app: shop } }, spec: { containers: [{ name: shop, image: "example.com/shop:1" }] } }
  - { at: 2m, kubernetes: { images: {} } }
expect:
  clusters:
    prod: { outcomes: [{ status: succeeded }], writes: [patch DaemonSet/aws-node] }
