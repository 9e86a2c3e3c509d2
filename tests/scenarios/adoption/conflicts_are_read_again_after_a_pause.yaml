about: A pause suspends an adoption after its first attempt, and a probe is edited meanwhile. The stale conflicts do not allow an overwrite.
clusters: [{ name: prod, version: "1.33", kubernetes: { access: rbac, selfManaged: { coredns: v1.12.0-eksbuild.1 } } }]
policies: [{ id: default, addons: { coredns: { selfManaged: adopt }, vpc-cni: skip, kube-proxy: skip } }]
timing: { addonLag: 30s }
events:
  - trigger: {}
  - { at: 20s, pause: all }
  - at: 20m
    kubernetes:
      patches: &edits
        Deployment/coredns: { spec: { template: { spec: { containers: [{ name: coredns, livenessProbe: { timeoutSeconds: 20 } }] } } } }
  - { at: 25m, resume: all }
expect:
  calls: { "eks:CreateAddon": { atLeast: 2, atMost: 2 } }
  clusters:
    prod:
      last: { status: blocked, addons: { coredns: { result: blocked, says: [livenessProbe] } } }
      objects: *edits
