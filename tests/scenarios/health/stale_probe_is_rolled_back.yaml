about: >-
  vpc-cni v1.23 changes both probes, which the first installer co-owns after an adoption. If PRESERVE updates them, the update succeeds. If
  it does not, the update is rolled back, and the suggested fix reaches the target. A manually edited probe blocks the update.
clusters:
  - { name: moves, version: "1.35" }
  - { name: stays, version: "1.35", kubernetes: { coOwnedFields: stay } }
  - { name: advised, version: "1.35", kubernetes: { coOwnedFields: stay } }
  - name: edited
    version: "1.35"
    defaults: managed
    kubernetes:
      patches:
        DaemonSet/aws-node:
          spec: { template: { spec: { containers: [{ name: aws-node, readinessProbe: { exec: { command: [/app/grpc-health-probe, "-addr=:50051", -rpc-timeout=9s] } } }] } } }
policies:
  - { id: default, addons: { kube-proxy: skip, coredns: skip, vpc-cni: { selfManaged: adopt, version: latest } } }
events:
  - trigger: {}
  - { at: 2h, closeBreaker: vpc-cni@v1.23.0-eksbuild.1 }
  - { at: 2h, putPolicy: { id: "${advised}", addons: { vpc-cni: { conflicts: overwrite } } } }
  - { at: 3h, cluster: advised, trigger: {} }
expect:
  clusters:
    "*": { objects: { DaemonSet/aws-node: { status: { numberReady: 2 } } } }
    moves: &updated { last: { status: succeeded }, addons: { vpc-cni: { addonVersion: v1.23.0-eksbuild.1 } } }
    advised: *updated
    stays: { last: { addons: { vpc-cni: { result: reverted, to: v1.22.4-eksbuild.3, says: [probe, "conflicts: overwrite"] } } } }
    edited: { last: { addons: { vpc-cni: { result: blocked, reason: conflict, says: ["50051"] } } }, writes: [] }
