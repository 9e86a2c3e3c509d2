# yaml-language-server: $schema=../../docs/policy.schema.json
# Every cluster in the stack's scope. After an upgrade, kube-proxy, vpc-cni and coredns are updated to
# AWS's default versions for the new Kubernetes version.
id: default
