# All permissions that addonkeeper needs inside a cluster when the stack's KubernetesAccess is `provided`.
# Apply this file, then map the role to the group `addonkeeper` with an access entry or in aws-auth.
# Kubernetes cannot limit `list` to named objects; every other verb here is limited by name.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: addonkeeper
rules:
  # Detect a pull failure, a crash loop or an unschedulable pod during a rollout, and check that
  # kube-proxy's replacement, in whichever namespace, is ready on each node.
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  # Detect new pods that fail to get a network after a vpc-cni update.
  - apiGroups: [""]
    resources: [events]
    verbs: [list]
  # Find another CNI or a kube-proxy replacement, whichever namespace it runs in.
  - apiGroups: [apps]
    resources: [daemonsets]
    verbs: [list]
  # Check whether Cilium is chained, and whether it replaces kube-proxy. Its namespace varies.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [cilium-config]
    verbs: [get]
  # List which nodes exist, and of what kind, before a removal, and whether a node that lost its pod still exists.
  - apiGroups: [""]
    resources: [nodes]
    verbs: [list]
  # Check that a new version has the permissions it needs (get), and remove an add-on (delete).
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles]
    resourceNames: [aws-node, "system:coredns"]
    verbs: [get, delete]
  # Remove an add-on.
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterrolebindings]
    resourceNames: [aws-node, "eks:kube-proxy", "system:coredns"]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: addonkeeper
  namespace: kube-system
rules:
  # Read the add-ons (get), change their image tags (patch), and remove them (delete).
  # Whoever can patch these privileged DaemonSets can run code on every node.
  - apiGroups: [apps]
    resources: [daemonsets]
    resourceNames: [aws-node, kube-proxy]
    verbs: [get, patch, delete]
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [coredns]
    verbs: [get, patch, delete]
  # Distinguish CoreDNS's new pods from its old ones.
  - apiGroups: [apps]
    resources: [replicasets]
    verbs: [list]
  # Check whether something other than CoreDNS is an endpoint of the kube-dns Service.
  - apiGroups: [discovery.k8s.io]
    resources: [endpointslices]
    verbs: [list]
  # Migrate an IAM role annotation in an adoption (get), and remove an add-on (delete).
  - apiGroups: [""]
    resources: [serviceaccounts]
    resourceNames: [aws-node, coredns, kube-proxy]
    verbs: [get, delete]
  # Check the Corefile, and migrate settings in an adoption.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [amazon-vpc-cni, coredns, kube-proxy-config]
    verbs: [get]
  # Remove an add-on. amazon-vpc-cni is kept: the control plane reads settings from it.
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [coredns, kube-proxy, kube-proxy-config]
    verbs: [delete]
  # Remove CoreDNS.
  - apiGroups: [""]
    resources: [services]
    resourceNames: [kube-dns]
    verbs: [delete]
  - apiGroups: [policy]
    resources: [poddisruptionbudgets]
    resourceNames: [coredns]
    verbs: [delete]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: addonkeeper
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: addonkeeper }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: addonkeeper }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: addonkeeper
  namespace: kube-system
roleRef: { apiGroup: rbac.authorization.k8s.io, kind: Role, name: addonkeeper }
subjects:
  - { apiGroup: rbac.authorization.k8s.io, kind: Group, name: addonkeeper }
