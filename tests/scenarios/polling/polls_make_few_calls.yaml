about: While an update is in progress, a poll makes one EKS call and rarely writes to DynamoDB.
timing: { addon: [70s, 70s] }
delivery: { native: false }
clusters:
  - { name: prod, version: "1.33", defaults: managed }
policies:
  - { id: "${prod}" }
events:
  - upgrade: { to: "1.34", takes: 1m }
expect:
  calls: { "eks:DescribeUpdate": { atMost: 60 }, "dynamodb:PutItem": { atMost: 40 } }
  clusters:
    prod: { outcomes: [status: succeeded] }
