about: A 401, a 403 and a refused connection each block a self-managed add-on. None is reported as absent or as removed.
stack: { KubernetesAccess: provided }
clusters:
  - { name: unauthorized, version: "1.33", kubernetes: { access: none } }
  - { name: forbidden, version: "1.33", kubernetes: { access: forbidden } }
  - { name: unreachable, version: "1.33", kubernetes: { access: rbac, endpoint: refuses } }
policies: [{ id: default, customCni: cilium, addons: { vpc-cni: remove } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    "*":
      outcomes:
        - status: blocked
          addons:
            vpc-cni: { result: blocked, verified: false }
            kube-proxy: &blind { result: blocked, reason: no-kubernetes-access, verified: false }
            coredns: *blind
      writes: []
      access: []
