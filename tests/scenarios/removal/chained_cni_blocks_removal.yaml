about: The policy incorrectly sets replace and remove where Cilium is chained and where Calico only enforces network policy.
clusters:
  - { name: cilium, version: "1.34", kubernetes: { cilium: { chained: true, namespace: cilium } } }
  - { name: calico, version: "1.34", kubernetes: { calico: policy-only } }
policies:
  - { id: "${cilium}", customCni: cilium, cniMode: replace, addons: { vpc-cni: remove } }
  - { id: "${calico}", customCni: calico, cniMode: replace, addons: { vpc-cni: remove } }
events: [trigger: {}]
expect:
  clusters:
    "*":
      outcomes: [{ status: blocked, addons: { vpc-cni: { result: blocked, reason: still-in-use } } }]
      writes: []
      audit: [cni-mismatch]
