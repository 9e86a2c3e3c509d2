about: Two clusters trip the circuit breaker. A third waits through a sweep, and continues once an operator closes the breaker.
clusters:
  - { name: bad, count: 2, version: "1.33", kubernetes: { images: { crashing: ["kube-proxy:v1.34"] } } }
  - { name: late, version: "1.33" }
policies: [{ id: default, addons: { vpc-cni: skip, coredns: skip } }]
events:
  - { cluster: bad-*, upgrade: { to: "1.34" } }
  - { at: 30m, cluster: late, upgrade: { to: "1.34" } }
  - { at: 1h, sweep: {} }
  - { at: 2h, closeBreaker: kube-proxy@v1.34.6-eksbuild.18 }
expect:
  alerts: [[breaker is open], [bad-, reverted], [bad-, reverted], [closed the breaker]]
  clusters:
    late:
      sometime: [{ status: waiting, addons: { kube-proxy: { reason: breaker-open } } }]
      outcomes: [status: succeeded]
      noWriteBefore: 2h
