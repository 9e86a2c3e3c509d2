about: One 409 delays an update by seconds. With 30 minutes of 409s, the retries back off.
clusters:
  - { name: once, version: "1.33", defaults: managed }
  - { name: lasting, version: "1.33", defaults: managed }
policies: [{ id: default, addons: { kube-proxy: skip, vpc-cni: skip, coredns: { version: latest } } }]
faults:
  - { kind: conflict, operation: "eks:UpdateAddon", cluster: once, times: 1 }
  - { kind: conflict, operation: "eks:UpdateAddon", cluster: lasting, lasts: 30m }
events: [trigger: {}]
expect:
  calls: { "eks:UpdateAddon": { atMost: 30 } }
  clusters:
    "*": { outcomes: [status: succeeded], writes: [UpdateAddon coredns v1.13.2-eksbuild.21] }
    once: { noWriteAfter: 20s }
