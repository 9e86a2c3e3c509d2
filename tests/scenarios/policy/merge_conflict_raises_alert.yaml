about: A conflict between levels and a missing profile are detectable only after merging. Each raises an alert when it is saved.
clusters: [{ name: prod, version: "1.34" }]
events:
  - putPolicy: { id: "${prod}", customCni: cilium, cniMode: chained, addons: { vpc-cni: remove } }
  - { at: 1m, putPolicy: { id: default, profile: missing } }
expect:
  alerts: [[cluster/prod is invalid, chained], [policy default is invalid, missing]]
  clusters:
    prod: { writes: [] }
