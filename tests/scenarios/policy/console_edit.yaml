about: >-
  Within a minute of a save, a valid edit has a preview and an invalid one an alert.
  Neither changes the cluster, and neither shows a configuration value.
runFor: 11m
clusters:
  - { name: prod, version: "1.34", defaults: managed }
events:
  - putPolicy:
      id: "${prod}"
      Addons: { CoreDNS: { Version: Latest, configuration: "podAnnotations: { token: s3cr3t-t0ken }" } }
  - at: 1m
    putPolicy: { id: "${prod}", mdoe: observe, addons: { coredns: { configuration: "{ token: s3cr3t-t0ken" } } }
  - at: 10m
    putPolicy: { id: Default }
expect:
  secrets: [s3cr3t-t0ken]
  events:
    - { detail-type: Policy Invalid }
  alerts:
    - ["cluster/prod", "mdoe", "did you mean `mode`?"]
    - ["create it again as `default`"]
  clusters:
    prod:
      writes: []
      sometime:
        - { status: previewed, addons: { coredns: { result: updated, to: v1.13.2-eksbuild.21 } } }
      audit: [podAnnotations.token, addonkeeper trigger]
