about: An add-on's entry is deleted, and then the whole policy. Neither removes or changes anything, even at the next upgrade.
clusters: [{ name: prod, version: "1.33", managed: { coredns: {} } }]
policies: [{ id: "${prod}", addons: { coredns: ensure, kube-proxy: ensure } }]
events:
  - trigger: {}
  - { at: 1h, putPolicy: { id: "${prod}" } }
  - { at: 2h, deletePolicy: "${prod}" }
  - { at: 3h, upgrade: { to: "1.34" } }
  - { at: 4h, sweep: {} }
expect:
  clusters:
    prod:
      writes: []
      addons: { coredns: { status: ACTIVE, addonVersion: v1.12.1-eksbuild.2 } }
      objects: { DaemonSet/aws-node: {}, DaemonSet/kube-proxy: {}, Deployment/coredns: {} }
