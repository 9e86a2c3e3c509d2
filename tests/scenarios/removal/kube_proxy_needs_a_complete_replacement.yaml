about: kube-proxy is not removed where its replacement needs it to reach the API server, is disabled, or is not ready.
clusters:
  - { name: by-service-address, version: "1.34", kubernetes: { cilium: { kubeProxyReplacement: true } } }
  - { name: turned-off, version: "1.34", kubernetes: { cilium: { directApiServer: true } } }
  - name: crashing
    version: "1.34"
    kubernetes: { cilium: { kubeProxyReplacement: true, directApiServer: true }, images: { crashing: [cilium] } }
policies: [{ id: default, customCni: cilium, addons: { kube-proxy: remove } }]
events: [trigger: {}]
expect:
  clusters:
    "*":
      outcomes: [{ status: blocked, addons: { kube-proxy: { result: blocked, reason: still-in-use } } }]
      writes: []
    by-service-address: { last: { addons: { kube-proxy: { says: [API server] } } } }
