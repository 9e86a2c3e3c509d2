about: >-
  A policy that names another CNI drops the inherited cniMode and vpc-cni action, so the fleet's ensure does not reinstall the VPC CNI. A
  policy that repeats the same CNI keeps both.
clusters:
  - { name: cilium, version: "1.33", kubernetes: { cilium: {}, selfManaged: { vpc-cni: absent } } }
  - { name: calico, version: "1.33", defaults: managed, kubernetes: { calico: policy-only } }
policies:
  - { id: default, customCni: calico, cniMode: chained, addons: { vpc-cni: ensure, coredns: skip, kube-proxy: skip } }
  - { id: "${cilium}", customCni: cilium }
  - { id: "${calico}", customCni: Calico }
events:
  - upgrade: { to: "1.34" }
expect:
  clusters:
    cilium:
      writes: []
      last: { status: succeeded, findings: [node-groups-behind], addons: { vpc-cni: { result: skipped, reason: custom-cni-declared } } }
    calico: { writes: [UpdateAddon vpc-cni v1.21.1-eksbuild.7] }
