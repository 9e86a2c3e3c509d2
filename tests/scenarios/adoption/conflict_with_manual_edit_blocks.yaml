about: One conflict is a probe that a user changed. Nothing is overwritten, and the failed add-on is cleaned up.
clusters:
  - name: prod
    version: "1.33"
    kubernetes:
      selfManaged: { coredns: v1.12.0-eksbuild.1 }
      patches: &edits
        Deployment/coredns: { spec: { template: { spec: { containers: [{ name: coredns, livenessProbe: { timeoutSeconds: 20 } }] } } } }
policies: [{ id: default, addons: { coredns: { selfManaged: adopt }, vpc-cni: skip, kube-proxy: skip } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { coredns: { result: blocked, says: [livenessProbe] } } }]
      addons: { coredns: null }
      objects: *edits
