about: A Helm release, Argo CD and Flux each own one workload. A sync skips them, and remove blocks.
clusters:
  - name: synced
    version: "1.33"
    kubernetes: &owned
      nodes: 0
      patches:
        DaemonSet/aws-node: { metadata: { annotations: { meta.helm.sh/release-name: aws-vpc-cni, meta.helm.sh/release-namespace: kube-system } } }
        DaemonSet/kube-proxy: { metadata: { annotations: { argocd.argoproj.io/tracking-id: "system:apps/DaemonSet:kube-system/kube-proxy" } } }
        Deployment/coredns: { metadata: { labels: { kustomize.toolkit.fluxcd.io/name: system, kustomize.toolkit.fluxcd.io/namespace: flux-system } } }
  - { name: removed, version: "1.33", kubernetes: *owned }
policies:
  - id: default
  - { id: "${removed}", customCni: cilium, addons: { vpc-cni: remove, kube-proxy: remove, coredns: remove } }
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    "*":
      writes: []
      last:
        addons:
          vpc-cni: { reason: owned-elsewhere, says: [Helm, aws-vpc-cni] }
          kube-proxy: { reason: owned-elsewhere, says: [Argo CD] }
          coredns: { reason: owned-elsewhere, says: [Flux] }
    synced: { outcomes: [{ status: succeeded, addons: { coredns: { result: skipped } } }] }
    removed: { outcomes: [{ status: blocked, addons: { coredns: { result: blocked } } }] }
