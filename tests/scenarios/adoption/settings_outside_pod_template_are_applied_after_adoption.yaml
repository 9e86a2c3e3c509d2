about: The policy's role, Corefile and mode are outside the pod template, so they are applied after the creation, unless the add-on needs them immediately.
stack: { PassableRoles: "arn:aws:iam::111122223333:role/cni" }
clusters:
  - { name: prod, version: "1.34" }
  - name: unfit
    version: "1.34"
    kubernetes: { patches: { ConfigMap/coredns: { data: { Corefile: ".:53 {\n  ready\n  proxy . /etc/resolv.conf\n}\n" } } } }
  - { name: not-serving, version: "1.34", kubernetes: { nodes: 0, selfManaged: { kube-proxy: absent, coredns: absent } } }
policies:
  - id: default
    addons:
      kube-proxy: { selfManaged: adopt, configuration: { mode: ipvs } }
      vpc-cni: { selfManaged: adopt, serviceAccountRoleArn: &role "arn:aws:iam::111122223333:role/cni" }
      coredns: { selfManaged: adopt, configuration: { corefile: &corefile ".:53 {\n  ready\n  forward . 10.9.9.9\n}\n" } }
  - { id: "${unfit}", addons: { kube-proxy: skip, vpc-cni: skip } }
events: [trigger: {}]
expect:
  clusters:
    "*": { outcomes: [status: succeeded] }
    prod:
      last: { says: [rollout restart] }
      writes: [CreateAddon kube-proxy *, UpdateAddon kube-proxy *, CreateAddon vpc-cni *, UpdateAddon vpc-cni *, CreateAddon coredns *, UpdateAddon coredns *]
      addons:
        kube-proxy: { configuration: { mode: ipvs } }
        vpc-cni: &has-role { serviceAccountRoleArn: *role }
        coredns: &has-corefile { configuration: { corefile: *corefile } }
    unfit:
      writes: [CreateAddon coredns *, DeleteAddon coredns preserve, CreateAddon coredns * OVERWRITE]
      addons: { coredns: *has-corefile }
    not-serving: { writes: [CreateAddon vpc-cni *], addons: { vpc-cni: *has-role } }
