about: EC2 lists Auto Mode instances only on request. Without Kubernetes access they count as compute, and block a removal.
stack: { KubernetesAccess: none }
clusters: [{ name: prod, version: "1.34", autoMode: true, defaults: managed, kubernetes: { nodes: [{ kind: auto }] } }]
policies: [{ id: default, addons: { coredns: remove, kube-proxy: skip, vpc-cni: skip } }]
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: blocked, addons: { coredns: { result: blocked, says: [EC2 instances] } } }]
      writes: []
