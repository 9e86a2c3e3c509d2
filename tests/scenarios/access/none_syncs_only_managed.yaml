about: With Kubernetes access disabled, the API server is never called. Managed add-ons are synced and marked unverified.
stack: { KubernetesAccess: none }
clusters: [{ name: prod, version: "1.33", managed: { vpc-cni: {} } }]
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  calls: { "kubernetes:*": { atMost: 0 } }
  clusters:
    prod:
      outcomes:
        - status: blocked
          addons:
            vpc-cni: { result: updated, verified: false }
            coredns: { result: blocked, reason: no-kubernetes-access, says: [ensure, addonkeeper sync] }
      writes: [UpdateAddon vpc-cni v1.21.1-eksbuild.7]
      access: []
