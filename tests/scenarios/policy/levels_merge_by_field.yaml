about: Levels merge field by field, from default through account and profile to the cluster.
clusters:
  - { name: by-account, version: "1.33", defaults: managed }
  - { name: by-profile, version: "1.33", defaults: managed }
  - { name: by-itself, version: "1.33", defaults: managed }
policies:
  - { id: default, mode: observe, addons: { kube-proxy: skip, vpc-cni: skip, coredns: skip } }
  - { id: "account:111122223333", mode: enforce, addons: { kube-proxy: sync } }
  - { id: "profile:dns", addons: { kube-proxy: skip, coredns: sync } }
  - { id: "${by-profile}", profile: dns }
  - { id: "${by-itself}", profile: dns, addons: { coredns: skip, vpc-cni: sync } }
events:
  - upgrade: { to: "1.34" }
expect:
  clusters:
    by-account: { writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18], last: { status: succeeded } }
    by-profile: { writes: [UpdateAddon coredns v1.12.4-eksbuild.18], last: { status: succeeded } }
    by-itself: { writes: [UpdateAddon vpc-cni v1.21.1-eksbuild.7], last: { status: succeeded } }
