about: New pods are failing to get a network, and one list call fails. The failed call does not count as a recovery.
clusters:
  - { name: prod, version: "1.34", kubernetes: { nodes: 8, images: { failingNewPods: ["cni:v1.20.5"] }, selfManaged: { vpc-cni: v1.20.4-eksbuild.2 } } }
policies: [{ id: default, addons: { kube-proxy: skip, coredns: skip, vpc-cni: { version: v1.20.5-eksbuild.1 } } }]
events:
  - { at: 1m, trigger: {} }
  - at: 1m 35s
    kubernetes:
      objects:
        - kind: DaemonSet
          metadata: { name: shop, namespace: default }
          spec:
            selector: { matchLabels: { app: shop } }
            template: { metadata: { labels: { app: shop } }, spec: { containers: [{ name: shop, image: "example.com/shop:1" }] } }
  - { at: 2m 30s, fault: { kind: server-error, operation: "kubernetes:list", times: 1 } }
expect: { clusters: { prod: { last: { addons: { vpc-cni: { result: reverted } } } } } }
