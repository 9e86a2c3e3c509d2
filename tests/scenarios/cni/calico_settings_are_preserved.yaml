about: Policy-only Calico needs a variable and an RBAC rule on aws-node. An in-place sync preserves both; an adoption would lose the rule, so it blocks.
clusters:
  - name: in-place
    version: "1.33"
    kubernetes: &calico
      calico: policy-only
      patches: &additions
        DaemonSet/aws-node: { spec: { template: { spec: { containers: [{ name: aws-node, env: [{ name: ANNOTATE_POD_IP, value: "true" }] }] } } } }
        ClusterRole/aws-node:
          rules:
            - { apiGroups: [crd.k8s.amazonaws.com], resources: [eniconfigs], verbs: [list, watch, get] }
            - { apiGroups: [""], resources: [namespaces], verbs: [list, watch, get] }
            - { apiGroups: [""], resources: [pods], verbs: [list, watch, get] }
            - { apiGroups: [""], resources: [nodes], verbs: [list, watch, get] }
            - { apiGroups: ["", events.k8s.io], resources: [events], verbs: [create, patch, list] }
            - { apiGroups: [networking.k8s.aws], resources: [policyendpoints], verbs: [get, list, watch] }
            - { apiGroups: [networking.k8s.aws], resources: [policyendpoints/status], verbs: [get] }
            - { apiGroups: [vpcresources.k8s.aws], resources: [cninodes], verbs: [get, list, watch, patch] }
            - { apiGroups: [""], resources: [pods], verbs: [patch] }
  - { name: adopt-role-readable, version: "1.33", kubernetes: { <<: *calico, access: rbac } }
  # The version is not available, so other fields conflict too, and View cannot read the role.
  - { name: adopt-role-unreadable, version: "1.33", kubernetes: { <<: *calico, selfManaged: { vpc-cni: v1.20.1-eksbuild.1 } } }
policies:
  - { id: default, customCni: calico, cniMode: chained, addons: { vpc-cni: { action: sync, selfManaged: adopt }, kube-proxy: skip, coredns: skip } }
  - { id: "${in-place}", addons: { vpc-cni: { selfManaged: in-place } } }
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    "*": { objects: *additions, addons: { vpc-cni: null } }
    in-place:
      outcomes: [{ status: succeeded, addons: { vpc-cni: { result: updated } } }]
      writes: [patch DaemonSet/aws-node]
    adopt-*:
      outcomes: [{ status: blocked, addons: { vpc-cni: { result: blocked, says: [ClusterRole] } } }]
