about: A typo, a missing profile or a conflict between levels blocks the cluster, and never falls back to default.
clusters:
  - { name: slip, version: "1.33", defaults: managed }
  - { name: lost, version: "1.33", defaults: managed }
  - { name: torn, version: "1.33", defaults: managed }
  - { name: forced, version: "1.33", defaults: managed }
  - { name: sound, version: "1.33", defaults: managed }
policies:
  - { id: default }
  - { id: "profile:chained", customCni: cilium, cniMode: chained }
  - { id: "profile:rash", addons: { coredns: { action: remove, force: true } } }
  - { id: "${slip}", addons: { vpc-cin: skip } }
  - { id: "${lost}", profile: production }
  - { id: "${torn}", profile: chained, addons: { vpc-cni: remove } }
  - { id: "${forced}", profile: rash }
events:
  - upgrade: { to: "1.34" }
expect:
  clusters:
    slip:
      writes: []
      access: []
      last: { status: blocked, addons: { coredns: { reason: invalid-policy, says: ["did you mean `vpc-cni`?"] } } }
    lost:
      writes: []
      last: { status: blocked, addons: { coredns: { says: ["there is no item `profile:production`"] } } }
    torn:
      writes: []
      last: { status: blocked, addons: { vpc-cni: { says: ["contradicts `cniMode: chained` (set in profile:chained)"] } } }
    forced:
      writes: []
      last: { status: blocked, addons: { coredns: { says: ["only in a cluster's own item"] } } }
    sound: { last: { status: succeeded } }
