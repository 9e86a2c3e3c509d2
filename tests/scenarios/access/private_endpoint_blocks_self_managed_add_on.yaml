about: The endpoint is private and never responds. The managed add-on is synced, and the self-managed one is blocked with the fix.
clusters:
  - name: prod
    version: "1.33"
    endpoint: { public: false, private: true }
    managed: { kube-proxy: {} }
    kubernetes: { endpoint: hangs }
policies: [{ id: default, addons: { vpc-cni: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes:
        - status: blocked
          addons:
            kube-proxy: { result: updated, verified: false }
            coredns: { result: blocked, reason: no-kubernetes-access, says: [private, addonkeeper sync] }
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18]
