about: >-
  aws-node is ready after its update, and new pods fail with FailedCreatePodSandBox. The update is rolled back, and the pods start. Where
  pods were failing before the update, the failure is not attributed to it.
clusters:
  - { name: broken-managed, version: "1.34", defaults: managed, managed: &old { vpc-cni: { version: v1.20.4-eksbuild.2 } }, kubernetes: { nodes: 8, images: { failingNewPods: ["cni:v1.20.5"] } } }
  - { name: broken-in-place, version: "1.34", kubernetes: { nodes: 8, images: { failingNewPods: ["cni:v1.20.5"] }, selfManaged: { vpc-cni: v1.20.4-eksbuild.2 } } }
  - { name: already-failing, version: "1.34", defaults: managed, managed: *old, kubernetes: { nodes: 8, images: { failingNewPods: ["cni:v1.20"] } } }
policies: [{ id: default, addons: { kube-proxy: skip, coredns: skip, vpc-cni: { version: v1.20.5-eksbuild.1 } } }]
timing: { addon: [1m, 1m] }
events:
  - cluster: already-failing
    kubernetes: &application
      objects:
        - kind: DaemonSet
          metadata: { name: shop, namespace: default }
          spec:
            selector: { matchLabels: { app: shop } }
            template: { metadata: { labels: { app: shop } }, spec: { containers: [{ name: shop, image: "example.com/shop:1" }] } }
  - { at: 1m, trigger: {} }
  - { at: 1m 35s, cluster: broken-*, kubernetes: *application }
expect:
  clusters:
    broken-*:
      outcomes: [{ status: failed, addons: { vpc-cni: { result: reverted, reason: unhealthy, says: [FailedCreatePodSandBox] } } }]
      objects: { DaemonSet/default/shop: { status: { numberReady: 8 } } }
    already-failing: { outcomes: [{ status: succeeded, addons: { vpc-cni: { result: updated } } }] }
