about: A live key that an intermediate version's schema lacks blocks vpc-cni before its first step, and is never dropped.
catalogue: [{ addon: vpc-cni, version: v1.20.5-eksbuild.1, withoutKeys: [env.POD_MTU] }]
clusters:
  - name: prod
    version: "1.33"
    defaults: managed
    managed: { vpc-cni: { version: v1.18.6-eksbuild.1, configurationValues: '{"env": {"POD_MTU": "8951"}}' } }
policies: [id: default]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes:
        - status: blocked
          addons: { vpc-cni: { result: blocked, reason: invalid-configuration, says: [POD_MTU, v1.20.5-eksbuild.1] } }
      writes: [UpdateAddon kube-proxy v1.34.6-eksbuild.18, UpdateAddon coredns v1.12.4-eksbuild.18]
      addons: { vpc-cni: { addonVersion: v1.18.6-eksbuild.1, configuration: { env: { POD_MTU: "8951" } } } }
