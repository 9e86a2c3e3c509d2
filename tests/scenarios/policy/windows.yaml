about: >-
  An upgrade's steps wait for the window, here on the night when Berlin's clocks skip from 02:00 to 03:00 (01:00 UTC, 13 hours after the
  start). A creation run ignores the window, and `any` overrides an inherited one.
start: 2027-03-27T12:00:00Z
clusters:
  - { name: up-waits, version: "1.33", defaults: managed }
  - { name: up-exempt, version: "1.33", defaults: managed }
  - { name: new, version: "1.34", exists: false, kubernetes: { nodes: 0 } }
policies:
  - { id: default, windows: { days: [sun], hours: "02:30-05:00", timeZone: Europe/Berlin } }
  - { id: "${up-exempt}", windows: any }
  - { id: "${new}", customCni: cilium, addons: { vpc-cni: remove } }
events:
  - { cluster: "up-*", upgrade: { to: "1.34" } }
  - { cluster: new, create: {} }
expect:
  clusters:
    up-waits:
      noWriteBefore: 13h
      noWriteAfter: 13h 15m
      sometime:
        - { status: waiting, addons: { kube-proxy: { reason: outside-window, says: ["2027-03-28T01:00:00Z"] } } }
      last: { status: succeeded, addons: { coredns: { result: updated } } }
    up-exempt: { noWriteAfter: 1h, last: { status: succeeded, addons: { coredns: { result: updated } } } }
    new: { noWriteAfter: 1h, last: { addons: { vpc-cni: { result: removed } } } }
