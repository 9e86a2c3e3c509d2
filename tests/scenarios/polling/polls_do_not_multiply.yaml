about: Half of all messages are duplicated during long updates, and the polls do not multiply.
timing: { addon: [2m, 2m] }
delivery: { native: false, repeated: 0.5 }
clusters:
  - { name: prod, version: "1.33", defaults: managed }
policies:
  - { id: "${prod}" }
events:
  - upgrade: { to: "1.34", takes: 1m }
expect:
  # One chain of polls makes about 95 calls.
  calls: { "eks:DescribeUpdate": { atMost: 200 } }
  clusters:
    prod: { outcomes: [status: succeeded] }
