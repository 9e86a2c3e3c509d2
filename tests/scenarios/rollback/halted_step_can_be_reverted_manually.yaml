about: The `revert` command rolls back the step that failed under `halt`.
clusters: [{ name: prod, version: "1.33", kubernetes: { images: { crashing: ["kube-proxy:v1.34"] } } }]
policies: [{ id: default, addons: { kube-proxy: { onFailure: halt } } }]
events: [upgrade: { to: "1.34" }, { at: 1h, revert: {} }]
expect:
  clusters:
    prod:
      last: { status: succeeded, addons: { kube-proxy: { reason: reverted-on-request, to: v1.33.10-eksbuild.18 } } }
      objects: { DaemonSet/kube-proxy: { status: { numberReady: 2 } } }
