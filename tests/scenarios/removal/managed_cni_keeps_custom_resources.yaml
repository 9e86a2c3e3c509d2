about: >-
  Removing a managed vpc-cni preserves the CRD and its ENIConfigs. Without Kubernetes access they would be deleted, so the removal blocks
  wherever they may be in use, even with force.
clusters:
  - name: readable
    version: "1.34"
    defaults: managed
    kubernetes: { nodes: 0, access: rbac, objects: &objects [{ kind: ENIConfig, metadata: { name: zone-a }, spec: { subnet: subnet-1 } }] }
  - { name: unreadable-nodes, version: "1.34", defaults: managed, kubernetes: { access: forbidden, objects: *objects } }
  - { name: unreadable-auto, version: "1.34", defaults: managed, autoMode: true, kubernetes: { nodes: 0, access: forbidden, objects: *objects } }
  - name: unreadable-windows
    version: "1.34"
    defaults: managed
    managed: { vpc-cni: { configurationValues: '{"enableWindowsIpam":"true"}' } }
    kubernetes: { nodes: 0, access: forbidden, objects: *objects }
policies:
  - { id: default, customCni: cilium, addons: { vpc-cni: remove } }
  - { id: "${unreadable-nodes}", addons: { vpc-cni: { action: remove, force: true } } }
events: [trigger: {}]
expect:
  clusters:
    "*": { objects: { ENIConfig/zone-a: {}, ConfigMap/amazon-vpc-cni: {}, CustomResourceDefinition/eniconfigs.crd.k8s.amazonaws.com: {} } }
    readable:
      last: { status: succeeded, addons: { vpc-cni: { result: removed } } }
      addons: { vpc-cni: null }
      objects: { DaemonSet/aws-node: null, ClusterRole/aws-node: null }
    unreadable-*: { last: { addons: { vpc-cni: { result: blocked, reason: no-kubernetes-access, says: [CRDs] } } }, writes: [] }
