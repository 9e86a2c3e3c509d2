about: A step that starts inside a window ends outside it, and the next step waits for the next night.
start: 2027-01-04T23:30:00Z
timing: { addon: [10m, 10m] }
clusters:
  - { name: prod, version: "1.33", defaults: managed }
policies:
  - { id: default, windows: { hours: "23:55-00:01", timeZone: UTC }, addons: { vpc-cni: skip } }
events:
  - upgrade: { to: "1.34" }
expect:
  clusters:
    prod:
      noWriteBefore: 25m
      sometime:
        - status: waiting
          addons:
            kube-proxy: { result: updated }
            coredns: { reason: outside-window, says: ["2027-01-05T23:55:00Z"] }
      last: { status: succeeded, addons: { coredns: { result: updated } } }
