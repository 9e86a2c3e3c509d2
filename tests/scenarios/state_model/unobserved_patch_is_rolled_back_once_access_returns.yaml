about: The API server is unreachable for the whole timeout of a patch to an image that cannot be pulled. The next sweep rolls it back.
clusters: [{ name: prod, version: "1.33", kubernetes: { images: { unpullable: ["kube-proxy:v1.33.10"] }, selfManaged: { kube-proxy: v1.32.13-eksbuild.21 } } }]
policies: [{ id: default, addons: { coredns: skip, vpc-cni: skip, kube-proxy: { timeout: 1m } } }]
events:
  - trigger: {}
  - { at: 12s, kubernetes: { endpoint: refuses } }
  - { at: 10m, kubernetes: { endpoint: answers } }
  - { at: 1h, sweep: {} }
expect:
  clusters:
    prod:
      sometime: [{ status: failed, addons: { kube-proxy: { reason: timed-out } } }]
      last: { addons: { kube-proxy: { result: reverted, reason: image-pull-failed } } }
      writes: [patch DaemonSet/kube-proxy, patch DaemonSet/kube-proxy]
