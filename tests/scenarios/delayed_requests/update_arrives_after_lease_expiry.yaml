about: >-
  An UpdateAddon request is delayed beyond the lease of the worker that sent it. The update is sent
  again with the same token, so the late request changes nothing.
clusters:
  - { name: prod, version: "1.33", defaults: managed, managed: { coredns: { version: v1.11.4-eksbuild.40 } } }
policies: [id: default]
faults: [{ kind: slow, operation: "eks:UpdateAddon", delay: 200s, times: 1 }]
events: [trigger: {}]
expect:
  failures: []
  calls: { "eks:UpdateAddon": { atLeast: 2, atMost: 2 } }
  alerts: []
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { coredns: { result: updated } } }]
      writes: [UpdateAddon coredns v1.12.1-eksbuild.2]
      noWriteBefore: 90s
      noWriteAfter: 150s
