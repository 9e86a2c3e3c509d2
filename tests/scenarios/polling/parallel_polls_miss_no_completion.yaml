about: kube-proxy is slow. The CNI's second step still follows its first immediately, and a crashing CoreDNS is rolled back promptly.
timing: { addonLag: 0s }
delivery: { native: false }
clusters:
  - name: climbs
    version: "1.34"
    defaults: managed
    managed: { kube-proxy: &slow { version: v1.33.10-eksbuild.18 }, vpc-cni: { version: v1.19.6-eksbuild.12 } }
  - name: crashes
    version: "1.34"
    defaults: managed
    managed: { kube-proxy: *slow, coredns: { version: v1.12.1-eksbuild.2 } }
    kubernetes: { images: { crashing: ["coredns:v1.12.4"] } }
policies: [{ id: default, order: parallel }]
mishaps:
  - { addon: kube-proxy, takes: 20m }
  - { addon: vpc-cni, takes: 21s }
  - { addon: coredns, version: v1.12.4-eksbuild.18, ends: succeeds, takes: 21s }
events: [trigger: {}]
expect:
  clusters:
    climbs:
      writes: [UpdateAddon kube-proxy *, UpdateAddon vpc-cni v1.20.5-eksbuild.1, UpdateAddon vpc-cni v1.21.1-eksbuild.7]
      noWriteAfter: 31s
    crashes:
      writes: [UpdateAddon kube-proxy *, UpdateAddon coredns v1.12.4-eksbuild.18, UpdateAddon coredns v1.12.1-eksbuild.2]
      noWriteAfter: 3m
