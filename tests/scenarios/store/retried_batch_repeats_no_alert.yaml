about: Two invalid edits share a batch, and recording the first initially fails. When the batch is retried, each raises one alert.
clusters: [{ name: prod, version: "1.34" }]
faults: [{ kind: denied, operation: dynamodb:PutItem, times: 1 }]
events:
  - putPolicy: { id: "account:999988887777" }
  - putPolicy: { id: "account:999988886666" }
expect:
  alerts: [["999988887777"], ["999988886666"]]
  calls: { "events:PutEvents": { atLeast: 2, atMost: 2 } }
  clusters:
    prod: { writes: [] }
