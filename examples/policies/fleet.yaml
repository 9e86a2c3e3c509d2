# yaml-language-server: $schema=../../docs/policy.schema.json
# Levels: observe every cluster, enforce in one account, and apply stricter settings to production.
id: default
mode: observe
addons:
  vpc-cni:
    deny: [v1.21.0]
---
id: account:111122223333
mode: enforce
---
id: profile:production
wave: 2
holdAfterUpgrade: 2d
windows:
  days: mon-thu
  hours: "22:00-04:00"
  timeZone: Europe/Berlin
---
id: arn:aws:eks:eu-west-1:111122223333:cluster/shop
profile: production
addons:
  kube-proxy: skip
  vpc-cni:
    selfManaged: adopt
    version: { "1.33": v1.20.4-eksbuild.2, "*": default }
    configuration: { env: { AWS_VPC_K8S_CNI_EXTERNALSNAT: "true" } }
  coredns:
    selfManaged: adopt
    configuration: { tolerations: [{ key: dedicated, operator: Exists }] }
