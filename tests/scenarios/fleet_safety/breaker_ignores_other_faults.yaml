about: A tag missing from a mirror, missing access and missing nodes do not count against the version.
stack: { MaxUnproven: 1 }
clusters:
  - { name: mirror, count: 2, version: "1.33", kubernetes: { registry: mirror.example, images: { unpullable: ["coredns:v1.12.4"] } } }
  - { name: closed, count: 2, version: "1.33", authenticationMode: CONFIG_MAP }
  - { name: empty, count: 2, version: "1.33", kubernetes: { nodes: 0 } }
  - { name: late, version: "1.33" }
policies: [{ id: default, addons: { vpc-cni: skip, kube-proxy: skip } }]
events:
  - { cluster: mirror-*, upgrade: { to: "1.34" } }
  - { cluster: closed-*, upgrade: { to: "1.34" } }
  - { cluster: empty-*, upgrade: { to: "1.34" } }
  - { at: 1h, cluster: late, upgrade: { to: "1.34" } }
expect:
  clusters:
    mirror-*: { last: { addons: { coredns: { result: reverted, reason: image-pull-failed } } } }
    closed-*: { last: { status: blocked } }
    empty-*: { last: { status: waiting } }
    late: { outcomes: [status: succeeded], writes: [patch Deployment/coredns] }
