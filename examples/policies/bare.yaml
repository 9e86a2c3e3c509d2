# yaml-language-server: $schema=../../docs/policy.schema.json
# A cluster created with bootstrapSelfManagedAddons: false. The three defaults are installed as managed
# add-ons, without waiting for nodes, and synced from then on.
id: arn:aws:eks:eu-west-1:111122223333:cluster/bare
addons:
  kube-proxy: ensure
  vpc-cni: ensure
  coredns: ensure
