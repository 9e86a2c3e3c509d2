# yaml-language-server: $schema=../../docs/policy.schema.json
# Every node is an Auto Mode node, which needs none of the three add-ons, so any that remain are
# removed. While one standard or hybrid node remains, removal is blocked: use sync on such a cluster.
id: arn:aws:eks:eu-west-1:111122223333:cluster/auto-mode
addons:
  kube-proxy: remove
  vpc-cni: remove
  coredns: remove
