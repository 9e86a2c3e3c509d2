about: Another client's update is in progress when the run reaches the add-on, so the run waits and preserves that client's settings.
clusters: [{ name: prod, version: "1.33", defaults: managed, managed: { kube-proxy: { version: v1.32.13-eksbuild.21 } } }]
policies: [id: default]
mishaps: [{ addon: kube-proxy, takes: 10m, times: 1 }]
events:
  - updateAddon: { addonName: kube-proxy, configurationValues: '{"mode": "ipvs"}' }
  - { at: 1s, trigger: {} }
expect:
  alerts: []
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { kube-proxy: { result: updated } } }]
      writes: [UpdateAddon kube-proxy v1.33.10-eksbuild.18]
      noWriteBefore: 10m
      addons: { kube-proxy: { configuration: { mode: ipvs } } }
