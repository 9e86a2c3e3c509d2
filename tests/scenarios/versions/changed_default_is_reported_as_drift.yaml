about: AWS changes a default version for 200 clusters. The sweep reports the drift and changes nothing.
stack: { KubernetesAccess: none }
clusters: [{ name: fleet, count: 200, version: "1.34", defaults: managed }]
policies: [id: default]
events:
  - sweep: {}
  - { at: 8h, catalogue: { addon: coredns, version: v1.13.2-eksbuild.21, defaultFor: ["1.34"] } }
  - { at: 9h, sweep: {} }
expect:
  alerts: []
  clusters:
    fleet-*:
      last: { status: previewed, addons: { coredns: { to: v1.13.2-eksbuild.21 } } }
      writes: []
