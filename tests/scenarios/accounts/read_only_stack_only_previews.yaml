about: A read-only stack previews an upgrade and attempts no write.
stack: { ReadOnly: true }
clusters: [{ name: prod, version: "1.33", defaults: managed }]
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  calls: { "eks:UpdateAddon": { atMost: 0 }, "eks:CreateAccessEntry": { atMost: 0 } }
  clusters:
    prod: { outcomes: [status: previewed], writes: [], access: [] }
