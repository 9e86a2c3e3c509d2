about: A policy that sets most fields applies on an edit. A sweep sees no edit, by the stored hash, and applies nothing.
timing: { clusterUpgrade: 1m, clusterCreation: 1m, addon: [12s, 12s], addonTimeout: 40s }
delivery: { native: false }
clusters: [{ name: prod, version: "1.34", managed: { coredns: { version: v1.12.1-eksbuild.2 } }, kubernetes: { access: rbac } }]
policies:
  - { id: "profile:base", order: parallel, wave: 2, holdAfterUpgrade: 2h, windows: { hours: "08:00-18:00", timeZone: Europe/Dublin } }
  - id: default
    profile: base
    applyOn: [policy-change]
    customCni: cilium
    addons:
      kube-proxy: { action: observe, version: latest }
      coredns:
        version: { "1.34": v1.12.4-eksbuild.18 }
        selfManaged: adopt
        conflicts: overwrite
        onFailure: halt
        timeout: 45m
        configuration: "{ replicaCount: 3, podLabels: { team: dns }, resources: { limits: { memory: 200Mi } } }"
events:
  - sweep: {}
  # The pause of another cluster queues a message, and so causes a checkpoint.
  - { at: 1m, pause: "arn:aws:eks:eu-west-1:111122223333:cluster/other" }
  - { at: 20m, sweep: {} }
expect:
  clusters:
    prod: { last: { status: previewed }, writes: [] }
