about: >-
  Slow calls exhaust the 90 s work timeout, and the requeue call is still pending at the function's 120 s timeout. The message is
  redelivered after the lease has expired, and the update is sent once.
clusters:
  - { name: prod, version: "1.33", defaults: managed, managed: { coredns: { version: v1.11.4-eksbuild.40 } } }
policies: [id: default]
faults:
  - { kind: slow, operation: "dynamodb:GetItem", delay: 20s, times: 2 }
  - { kind: slow, operation: "sqs:*", delay: 9s, lasts: 2m }
  - { kind: slow, delay: 7s, lasts: 2m }
events: [trigger: {}]
expect:
  failures: ["reconcile failed: timed out after 120s"]
  alerts: []
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { coredns: { result: updated } } }]
      writes: [UpdateAddon coredns v1.12.1-eksbuild.2]
      noWriteBefore: 150s
