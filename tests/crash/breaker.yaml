about: One cluster at a time may install a version. Two fail on it and are rolled back, and the third waits on the circuit breaker.
stack: { MaxUnproven: 1 }
clusters:
  - name: app
    count: 3
    version: "1.33"
    kubernetes: { access: rbac, images: { crashing: ["coredns:v1.13"] } }
policies: [{ id: default, addons: { coredns: { version: latest }, kube-proxy: skip, vpc-cni: skip } }]
timing: { clusterUpgrade: 60s, clusterCreation: 60s, addon: [6s, 6s], addonTimeout: 20s }
events: [trigger: {}]
expect:
  events: [{ detail-type: Fleet Notice, detail: { topic: breaker } }]
  fleet:
    - { write: patch Deployment/coredns, clusters: { atLeast: 2, atMost: 2 } }
    - { last: { status: failed, addons: { coredns: { result: reverted, to: v1.12.1-eksbuild.2 } } }, clusters: { atLeast: 2, atMost: 2 } }
    - { last: { status: waiting, addons: { coredns: { reason: breaker-open } } }, clusters: { atLeast: 1 } }
