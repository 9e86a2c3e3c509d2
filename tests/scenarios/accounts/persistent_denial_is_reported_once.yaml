about: DescribeAddon is denied in three consecutive sweeps, which produces one outcome and one alert.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
faults: [{ kind: denied, operation: eks:DescribeAddon }]
events: [sweep: {}, { at: 1h, sweep: {} }, { at: 2h, sweep: {} }]
expect:
  alerts: [[access-denied]]
  calls: { "events:PutEvents": { atMost: 1 } }
  clusters:
    prod: { outcomes: [status: blocked], writes: [] }
