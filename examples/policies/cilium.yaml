# yaml-language-server: $schema=../../docs/policy.schema.json
# Cilium replaces the VPC CNI. coredns and kube-proxy are synced, and vpc-cni is skipped.
id: arn:aws:eks:eu-west-1:111122223333:cluster/cilium
customCni: cilium
