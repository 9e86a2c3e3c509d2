# yaml-language-server: $schema=../../docs/policy.schema.json
# Cilium is chained on the VPC CNI, which still assigns pod addresses and is therefore synced.
id: arn:aws:eks:eu-west-1:111122223333:cluster/cilium-chained
customCni: cilium
cniMode: chained
addons:
  vpc-cni: sync # naming a custom CNI makes skip the default
