about: A conflict is attempted three times and then once a day, unless the edit is undone or the policy changes.
clusters:
  - { name: lasting, version: "1.34", managed: { coredns: { version: v1.12.1-eksbuild.2 } } }
  - name: undone
    version: "1.33"
    kubernetes: &edited
      patches: { Deployment/coredns: { spec: { template: { spec: { containers: [{ name: coredns, livenessProbe: { timeoutSeconds: 20 } }] } } } } }
  - { name: allowed, version: "1.33", kubernetes: *edited }
policies: [{ id: default, addons: { coredns: { selfManaged: adopt }, vpc-cni: skip, kube-proxy: skip } }]
mishaps: [{ addon: coredns, cluster: lasting, conflict: "Service kube-dns - .spec.clusterIP" }]
events:
  - trigger: {}
  - { at: 1h, sweep: {} }
  - { at: 2h, sweep: {} }
  - { at: 3h, sweep: {} }
  - { at: 4h, sweep: {} }
  - at: 5h
    cluster: undone
    kubernetes: { patches: { Deployment/coredns: { spec: { template: { spec: { containers: [{ name: coredns, livenessProbe: { timeoutSeconds: 5 } }] } } } } } }
  - { at: 5h, putPolicy: { id: "${allowed}", addons: { coredns: { conflicts: overwrite } } } }
  - { at: 6h, sweep: {} }
  - { at: 27h, sweep: {} }
  - { at: 28h, sweep: {} }
expect:
  calls: { "eks:CreateAddon": { atLeast: 9, atMost: 9 } }
  clusters:
    lasting:
      outcomes: [{ status: blocked, addons: { coredns: { reason: conflict, says: [clusterIP] } } }]
      writes: [&try UpdateAddon coredns v1.12.4-eksbuild.18, *try, *try, *try]
    undone: &adopted { addons: { coredns: { status: ACTIVE } }, noWriteAfter: 7h }
    allowed: *adopted
