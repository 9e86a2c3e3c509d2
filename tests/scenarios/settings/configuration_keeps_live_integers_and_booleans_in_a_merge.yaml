about: Live integers and booleans keep their types when the policy's values are merged over them, from YAML and from JSON.
clusters:
  - name: from-yaml
    version: "1.34"
    defaults: managed
    managed:
      coredns: { version: v1.12.4-eksbuild.18, configurationValues: "replicaCount: 3\nautoScaling:\n  enabled: false\n" }
  - name: from-json
    version: "1.34"
    defaults: managed
    managed:
      coredns: { version: v1.12.4-eksbuild.18, configurationValues: '{"replicaCount": 3, "autoScaling": {"enabled": false}}' }
policies: [{ id: default, addons: { coredns: { configuration: { podLabels: { team: dns } } } } }]
events: [trigger: {}]
expect:
  clusters:
    "from-*":
      last: { status: succeeded }
      addons: { coredns: { configuration: { replicaCount: 3, autoScaling: { enabled: false }, podLabels: { team: dns } } } }
