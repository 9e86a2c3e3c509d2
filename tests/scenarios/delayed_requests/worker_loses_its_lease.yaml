about: >-
  With a function timeout above the 150 s lease, a slow worker is still running when its lease
  expires. A second worker takes the lease, and the first worker's commit fails its revision check.
functionTimeout: 10m
clusters:
  - { name: prod, version: "1.33", defaults: managed, managed: { coredns: { version: v1.11.4-eksbuild.40 } } }
policies: [id: default]
faults:
  # Each of these makes one call take 23 s: two attempts time out, and the third takes 7 s.
  - { kind: slow, operation: "dynamodb:GetItem", delay: 20s, times: 2 }
  - { kind: slow, operation: "dynamodb:DescribeTable", delay: 20s, times: 2 }
  - { kind: slow, operation: "dynamodb:BatchGetItem", delay: 20s, times: 2 }
  - { kind: slow, operation: "sqs:*", delay: 1m, times: 2 }
  # The commit that releases the lease starts at 143 s, and its third attempt at 159 s.
  - { kind: slow, operation: "dynamodb:PutItem", cluster: prod, delay: 1m, after: 1, times: 2 }
  - { kind: slow, delay: 7s, lasts: 150s }
events: [trigger: {}, { at: 151s, trigger: {} }]
expect:
  failures: []
  callErrors: { "dynamodb:PutItem ConditionalCheckFailedException": { atLeast: 3 } }
  alerts: []
  clusters:
    prod:
      sometime: [{ status: succeeded, addons: { coredns: { result: updated } } }]
      writes: [UpdateAddon coredns v1.12.1-eksbuild.2]
      noWriteBefore: 150s
      noWriteAfter: 179s
