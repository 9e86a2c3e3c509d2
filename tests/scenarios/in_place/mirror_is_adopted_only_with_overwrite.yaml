about: The managed add-on pulls from AWS, so an install from a mirror, even one in the user's own ECR, is adopted only when the policy accepts that.
clusters:
  - { name: mirror, version: "1.33", kubernetes: { registry: mirror.example } }
  - { name: mirror-in-ecr, version: "1.33", kubernetes: { registry: 111122223333.dkr.ecr.eu-west-1.amazonaws.com } }
  - { name: accepted, version: "1.33", kubernetes: { registry: mirror.example } }
policies:
  - { id: default, addons: { coredns: { selfManaged: adopt }, vpc-cni: skip, kube-proxy: skip } }
  - { id: "${accepted}", addons: { coredns: { conflicts: overwrite } } }
events: [trigger: {}]
expect:
  clusters:
    mirror*:
      outcomes: [{ status: blocked, addons: { coredns: { result: blocked, says: ["conflicts: overwrite"] } } }]
      writes: []
    accepted:
      outcomes: [{ status: succeeded, addons: { coredns: { result: updated, reason: adopted } } }]
      addons: { coredns: { status: ACTIVE } }
