about: Removing vpc-cni alone from a new cluster leaves the other two, whether the three are managed or not.
clusters:
  - { name: managed, version: "1.34", exists: false, defaults: managed, kubernetes: { nodes: 0 } }
  - { name: self-managed, version: "1.34", exists: false, kubernetes: { nodes: 0 } }
policies: [{ id: default, customCni: cilium, addons: { vpc-cni: remove } }]
events: [create: {}]
expect:
  clusters:
    "*":
      outcomes:
        - status: succeeded
          addons: { vpc-cni: { result: removed }, kube-proxy: { result: unchanged }, coredns: { result: unchanged } }
      objects: { DaemonSet/aws-node: null, DaemonSet/kube-proxy: {}, Deployment/coredns: {} }
    managed: { writes: [DeleteAddon vpc-cni preserve, delete DaemonSet/aws-node, delete ServiceAccount/aws-node], addons: { vpc-cni: null } }
