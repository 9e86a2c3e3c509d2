about: With `onFailure` set to `halt`, a crash loop is not rolled back, and the outcome includes manual rollback instructions.
clusters: [{ name: prod, version: "1.33", kubernetes: { images: { crashing: ["kube-proxy:v1.34"] } } }]
policies: [{ id: default, addons: { kube-proxy: { onFailure: halt } } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes:
        - status: failed
          addons:
            kube-proxy: { result: failed, reason: crash-loop, says: ["kubectl -n kube-system set image daemonset/kube-proxy"] }
            coredns: { result: skipped, reason: earlier-failure }
      writes: [patch DaemonSet/kube-proxy]
