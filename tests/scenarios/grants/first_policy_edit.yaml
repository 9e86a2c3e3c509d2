about: A policy edit that precedes every reconcile makes intake create the hash key.
clusters: [{ name: prod, version: "1.34", defaults: managed }]
events:
  - putPolicy: { id: "${prod}" }
expect:
  clusters: { prod: { writes: [], last: { status: previewed } } }
