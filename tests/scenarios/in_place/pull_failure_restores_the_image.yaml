about: Nodes cannot pull the new kube-proxy. The previous image is restored within minutes, and the subsequent add-ons are not changed.
clusters: [{ name: prod, version: "1.33", kubernetes: { nodes: 3, images: { unpullable: ["kube-proxy:v1.34"] } } }]
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes:
        - status: failed
          addons: { kube-proxy: { result: reverted, reason: image-pull-failed }, coredns: { reason: earlier-failure } }
      writes: [patch DaemonSet/kube-proxy, patch DaemonSet/kube-proxy]
      noWriteAfter: 18m
      objects:
        DaemonSet/kube-proxy:
          spec: { template: { spec: { containers: [image: "602401143452.dkr.ecr.eu-west-1.amazonaws.com/eks/kube-proxy:v1.33.10-minimal-eksbuild.18"] } } }
          status: { numberReady: 3 }
