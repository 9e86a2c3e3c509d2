about: The response to the first delete is lost and the next deletes fail. A later reconcile deletes the rest; the CRD and its objects are kept.
stack: { KubernetesAccess: provided }
clusters:
  - name: prod
    version: "1.34"
    kubernetes:
      access: rbac
      nodes: 0
      objects: [{ kind: ENIConfig, metadata: { name: eu-west-1a }, spec: { subnet: subnet-1 } }]
policies: [{ id: "${prod}", customCni: cilium, addons: { vpc-cni: remove } }]
faults:
  - { kind: lost-reply, operation: "kubernetes:delete", times: 1 }
  - { kind: server-error, operation: "kubernetes:delete", after: 1, times: 2 }
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, findings: [], addons: { vpc-cni: { result: removed, verified: true } } }]
      writes: [delete */aws-node, delete */aws-node, delete */aws-node, delete */aws-node]
      objects:
        DaemonSet/aws-node: null
        ServiceAccount/aws-node: null
        ClusterRole/aws-node: null
        ClusterRoleBinding/aws-node: null
        ConfigMap/amazon-vpc-cni: {}
        CustomResourceDefinition/eniconfigs.crd.k8s.amazonaws.com: {}
        ENIConfig/eu-west-1a: { spec: { subnet: subnet-1 } }
