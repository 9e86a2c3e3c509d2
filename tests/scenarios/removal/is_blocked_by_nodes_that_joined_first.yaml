about: The creation is handled after two nodes outside any node group have joined. No add-on is removed, and the outcome names the nodes.
clusters: [{ name: fresh, version: "1.34", exists: false, nodeGroups: {} }]
policies: [{ id: "${fresh}", customCni: cilium, addons: { vpc-cni: remove, kube-proxy: remove, coredns: remove } }]
events: [create: {}]
expect:
  clusters:
    fresh:
      outcomes:
        - status: blocked
          addons:
            vpc-cni: { result: blocked, reason: still-in-use, says: [node-0001, node-0002] }
            kube-proxy: { result: blocked, reason: still-in-use }
            coredns: { result: blocked, reason: still-in-use }
      writes: []
