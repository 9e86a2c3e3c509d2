about: With no nodes, vpc-cni and kube-proxy are installed immediately, and CoreDNS completes when nodes join.
clusters: [{ name: bare, version: "1.34", exists: false, kubernetes: { nodes: 0, bootstrap: false } }]
policies: [{ id: default, addons: { vpc-cni: ensure, kube-proxy: ensure, coredns: ensure } }]
events:
  - create: {}
  - { at: 2h, kubernetes: { nodes: 2 } }
expect:
  alerts: []
  clusters:
    bare:
      sometime:
        - status: waiting
          addons:
            kube-proxy: { result: installed }
            vpc-cni: { result: installed }
            coredns: { result: waiting, reason: waiting-for-nodes }
      outcomes: [{ status: succeeded, addons: { coredns: { result: installed, to: v1.12.4-eksbuild.18 } } }]
      writes:
        - CreateAddon kube-proxy v1.34.6-eksbuild.18
        - CreateAddon vpc-cni v1.21.1-eksbuild.7
        - CreateAddon coredns v1.12.4-eksbuild.18
      addons: { vpc-cni: { status: ACTIVE }, kube-proxy: { status: ACTIVE }, coredns: { status: ACTIVE } }
