about: A run that a policy blocked continues when the policy is corrected, although applyOn omits policy-change.
clusters:
  - { name: misspelt, version: "1.33", defaults: managed }
  - { name: mispinned, version: "1.33", defaults: managed }
policies:
  - { id: default, addons: { vpc-cni: skip, kube-proxy: skip } }
  - { id: "${misspelt}", addons: { coredns: { verison: latest } } }
  - { id: "${mispinned}", addons: { coredns: { version: v1.14.3-eksbuild.3 } } }
events:
  - upgrade: { to: "1.34" }
  - at: 2h
    putPolicy: { id: "${misspelt}", addons: { coredns: { version: latest } } }
  - at: 2h
    putPolicy: { id: "${mispinned}", addons: { coredns: { version: v1.13.2-eksbuild.11 } } }
expect:
  clusters:
    misspelt:
      noWriteBefore: 2h
      writes: [UpdateAddon coredns v1.13.2-eksbuild.21]
      outcomes:
        - { status: blocked, addons: { coredns: { reason: invalid-policy } } }
        - { status: succeeded }
    mispinned:
      noWriteBefore: 2h
      writes: [UpdateAddon coredns v1.13.2-eksbuild.11]
      outcomes:
        - { status: blocked, addons: { coredns: { reason: version-not-offered } } }
        - { status: succeeded }
