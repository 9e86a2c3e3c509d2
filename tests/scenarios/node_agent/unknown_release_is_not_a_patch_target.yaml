about: >-
  v1.23.9 is newer than the table of node agents. A patch stops at the newest known release, or blocks if the version is pinned. EKS can
  still install it.
catalogue: [{ addon: vpc-cni, version: v1.23.9-eksbuild.1, defaultFor: ["1.34"] }]
clusters:
  - { name: default, version: "1.34", kubernetes: &known { selfManaged: { vpc-cni: v1.23.0-eksbuild.1 } } }
  - { name: pinned, version: "1.34", kubernetes: *known }
  - { name: managed, version: "1.34", defaults: managed, managed: { vpc-cni: { version: v1.23.0-eksbuild.1 } } }
policies: [id: default, { id: "${pinned}", addons: { vpc-cni: { version: v1.23.9-eksbuild.1 } } }]
events: [trigger: {}]
expect:
  clusters:
    default: { last: { addons: { vpc-cni: { reason: in-place-limit, says: [node agent] } } }, writes: [] }
    pinned: { last: { addons: { vpc-cni: { result: blocked, reason: needs-adoption, says: [node agent] } } }, writes: [] }
    managed: { last: { status: succeeded }, writes: [UpdateAddon vpc-cni v1.23.9-eksbuild.1] }
