about: Nodes have preloaded images and cannot pull others. The new tag is not preloaded, and the previous one is restored within minutes.
clusters:
  - name: prod
    version: "1.33"
    kubernetes:
      images: { unpullable: ["kube-proxy:v1.34"] }
      patches: { DaemonSet/kube-proxy: { spec: { template: { spec: { containers: [{ name: kube-proxy, imagePullPolicy: Never }] } } } } }
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: failed, addons: { kube-proxy: { result: reverted, reason: image-pull-failed } } }]
      noWriteAfter: 18m
