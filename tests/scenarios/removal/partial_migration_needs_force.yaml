about: aws-node still serves one node of three. Removal blocks, and proceeds only once the cluster-level policy sets force.
stack: { KubernetesAccess: provided }
clusters:
  - name: prod
    version: "1.34"
    kubernetes:
      access: rbac
      cilium: {}
      nodes: [{ labels: { cni: aws } }, { count: 2, labels: { cni: cilium } }]
      patches:
        DaemonSet/aws-node: { spec: { template: { spec: { nodeSelector: { cni: aws } } } } }
        DaemonSet/cilium: { spec: { template: { spec: { nodeSelector: { cni: cilium } } } } }
policies: [{ id: "${prod}", customCni: cilium, addons: { vpc-cni: remove } }]
events:
  - trigger: {}
  - { at: 1h, putPolicy: { id: "${prod}", customCni: cilium, addons: { vpc-cni: { action: remove, force: true } } } }
expect:
  clusters:
    prod:
      sometime:
        - { status: blocked, addons: { vpc-cni: { result: blocked, reason: still-in-use, says: [node-0001] } } }
        - { status: succeeded, addons: { vpc-cni: { result: removed } } }
      noWriteBefore: 1h
      objects: { DaemonSet/aws-node: null }
