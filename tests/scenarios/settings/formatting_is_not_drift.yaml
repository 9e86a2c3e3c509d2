about: The same values as YAML in the add-on and as JSON text in the policy need no write.
clusters:
  - name: prod
    version: "1.33"
    defaults: managed
    managed: { coredns: { configurationValues: "# tuned\nreplicaCount:   3\npodLabels:\n    team: 'dns'\n" } }
policies:
  - { id: default, addons: { coredns: { configuration: '{"podLabels": {"team": "dns"}, "replicaCount": 3}' } } }
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { coredns: { result: unchanged, reason: up-to-date } } }]
      writes: []
