about: Pausing and resuming a fleet that no policy covers does not put it under management.
clusters: [{ name: prod, version: "1.33", defaults: managed }]
events: [pause: all, upgrade: { to: "1.34" }, { at: 1h, resume: all }, { at: 2h, sweep: {} }]
expect:
  clusters:
    prod: { last: { addons: { vpc-cni: { reason: no-policy } } }, writes: [], access: [] }
