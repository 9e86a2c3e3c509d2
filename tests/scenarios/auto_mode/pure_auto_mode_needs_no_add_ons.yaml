about: A cluster with only Auto Mode nodes is healthy without any of the three add-ons.
clusters: [{ name: prod, version: "1.33", autoMode: true, kubernetes: { bootstrap: false, nodes: [{ kind: auto, count: 2, pods: 1 }] } }]
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  alerts: []
  clusters:
    prod:
      outcomes:
        - status: succeeded
          findings: []
          addons:
            vpc-cni: &absent { result: unchanged, reason: absent, verified: true }
            kube-proxy: *absent
            coredns: *absent
      writes: []
