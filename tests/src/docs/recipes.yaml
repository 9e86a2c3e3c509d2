# A scenario for each recipe, under the link to its heading. Its policies are the block that the page shows there.
docs/cilium.md#in-place-of-the-vpc-cni:
  about: A disabled aws-node is skipped, and the other two are updated.
  clusters:
    - name: prod
      version: "1.33"
      kubernetes:
        cilium: {}
        patches: { DaemonSet/aws-node: { spec: { template: { spec: { nodeSelector: { io.cilium/aws-node-enabled: "true" } } } } } }
  events: &upgrade [upgrade: { to: "1.34" }]
  expect:
    clusters:
      prod: { last: { status: succeeded }, writes: [patch DaemonSet/kube-proxy, patch Deployment/coredns] }

docs/cilium.md#chained-on-the-vpc-cni:
  about: All three are updated.
  clusters: [{ name: prod, version: "1.33", defaults: managed, kubernetes: { cilium: { chained: true } } }]
  events: *upgrade
  expect:
    clusters:
      prod: { last: { status: succeeded }, writes: [UpdateAddon kube-proxy *, UpdateAddon vpc-cni *, UpdateAddon coredns *] }

docs/cilium.md#a-new-cluster-without-aws-node-and-kube-proxy: &new-cluster
  about: Both are removed from a cluster that has no nodes yet, and CoreDNS stays.
  clusters: [{ name: prod, version: "1.34", exists: false, kubernetes: { nodes: 0 } }]
  events: [create: {}]
  expect:
    clusters:
      prod:
        outcomes: [status: succeeded]
        objects: { DaemonSet/aws-node: null, DaemonSet/kube-proxy: null, Deployment/coredns: {} }

docs/cilium.md#removing-them-from-a-running-cluster:
  about: vpc-cni is blocked while it serves nodes, and a sweep removes it once it serves none.
  clusters: [{ name: prod, version: "1.34", kubernetes: { cilium: { kubeProxyReplacement: true, directApiServer: true } } }]
  events:
    - trigger: {}
    - { at: 30m, kubernetes: { patches: { DaemonSet/aws-node: { spec: { template: { spec: { nodeSelector: { cni: aws } } } } } } } }
    - { at: 1h, sweep: {} }
  expect:
    clusters:
      prod:
        sometime: [{ status: blocked, addons: { vpc-cni: { reason: still-in-use } } }]
        last: { status: succeeded }
        objects: { DaemonSet/aws-node: null, DaemonSet/kube-proxy: null }

docs/calico.md#for-network-policy-only:
  about: All three are updated in place, and Calico's variable stays.
  clusters:
    - name: prod
      version: "1.33"
      kubernetes:
        calico: policy-only
        patches: &annotated
          DaemonSet/aws-node: { spec: { template: { spec: { containers: [{ name: aws-node, env: [{ name: ANNOTATE_POD_IP, value: "true" }] }] } } } }
  events: *upgrade
  expect:
    clusters:
      prod:
        last: { status: succeeded }
        writes: [patch DaemonSet/kube-proxy, patch DaemonSet/aws-node, patch Deployment/coredns]
        objects: *annotated

docs/calico.md#in-place-of-the-vpc-cni:
  about: aws-node is removed from a new cluster, and kube-proxy stays.
  clusters: [{ name: prod, version: "1.34", exists: false, kubernetes: { nodes: 0 } }]
  events: [create: {}]
  expect:
    clusters:
      prod: { outcomes: [status: succeeded], objects: { DaemonSet/aws-node: null, DaemonSet/kube-proxy: {} } }

docs/calico.md#in-place-of-kube-proxy-too:
  about: kube-proxy is removed where Calico runs in eBPF mode.
  clusters:
    - name: prod
      version: "1.34"
      kubernetes:
        calico: ebpf
        selfManaged: { vpc-cni: absent }
        patches:
          DaemonSet/calico-system/calico-node: { spec: { template: { spec: { containers: [{ name: calico-node, env: [{ name: FELIX_BPFENABLED, value: "true" }] }] } } } }
  events: [trigger: {}]
  expect:
    clusters:
      prod: { outcomes: [status: succeeded], objects: { DaemonSet/kube-proxy: null } }

docs/terraform-gitops.md#terraform-owns-the-version:
  about: Only kube-proxy is written, and the other two are reported.
  clusters: [{ name: prod, version: "1.33", defaults: managed }]
  events: *upgrade
  expect:
    clusters:
      prod:
        writes: [UpdateAddon kube-proxy *]
        last: { addons: { vpc-cni: { reason: drift, says: [v1.21.1-eksbuild.7] }, coredns: { reason: drift } } }

docs/terraform-gitops.md#addonkeeper-owns-the-version:
  about: The version is updated, and Terraform's role and configuration stay.
  stack: { PassableRoles: "arn:aws:iam::111122223333:role/cni" }
  clusters:
    - name: prod
      version: "1.33"
      defaults: managed
      managed:
        vpc-cni:
          serviceAccountRoleArn: arn:aws:iam::111122223333:role/cni
          configurationValues: '{"env":{"ENABLE_PREFIX_DELEGATION":"true"}}'
  events: *upgrade
  expect:
    clusters:
      prod:
        addons:
          vpc-cni:
            addonVersion: v1.21.1-eksbuild.7
            serviceAccountRoleArn: arn:aws:iam::111122223333:role/cni
            configurationValues: '{"env":{"ENABLE_PREFIX_DELEGATION":"true"}}'

docs/migrating.md#kubergrunt:
  about: A self-managed VPC CNI is adopted, and is upgraded across a minor version.
  clusters: [{ name: prod, version: "1.33" }]
  events: *upgrade
  expect:
    clusters:
      prod: { last: { status: succeeded }, addons: { vpc-cni: { addonVersion: v1.21.1-eksbuild.7 } } }

docs/migrating.md#eksctl:
  about: CoreDNS is updated to the newest version, with the policy's value merged over the live ones.
  clusters: [{ name: prod, version: "1.33", defaults: managed, managed: { coredns: { configurationValues: "podLabels: {team: net}" } } }]
  events: *upgrade
  expect:
    clusters:
      prod:
        last: { status: succeeded }
        addons: { coredns: { addonVersion: v1.13.2-eksbuild.21, configuration: { replicaCount: 3, podLabels: { team: net } } } }

docs/migrating.md#pulumis-defaultaddonstoremove: *new-cluster
