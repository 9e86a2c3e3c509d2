about: DynamoDB rejects all writes from the functions for ten minutes. An edit made meanwhile is still recorded and previewed.
clusters: [{ name: prod, version: "1.34", defaults: managed }]
faults: [{ kind: server-error, operation: dynamodb:PutItem, lasts: 10m }]
events:
  - putPolicy: { id: "${prod}", addons: { coredns: { version: latest } } }
expect:
  deadLetters: 0
  clusters:
    prod: { outcomes: [status: previewed], writes: [] }
