about: After the user maps the role in aws-auth, the next sweep finishes the blocked run.
clusters: [{ name: prod, version: "1.33", authenticationMode: CONFIG_MAP }]
policies: [{ id: default, addons: { vpc-cni: skip, kube-proxy: skip } }]
events:
  - upgrade: { to: "1.34" }
  - { at: 2h, kubernetes: { access: rbac } }
  - { at: 3h, sweep: {} }
expect:
  clusters:
    prod:
      outcomes: [status: blocked, { status: succeeded, addons: { coredns: { result: updated, verified: true } } }]
      writes: [patch Deployment/coredns]
      access: []
