about: A Corefile with a second server block is unchanged by an in-place sync, and becomes the configuration of an adopted CoreDNS.
clusters:
  - name: in-place
    version: "1.33"
    kubernetes: &edited
      patches: &edits
        Deployment/coredns:
          spec:
            template:
              spec:
                nodeSelector: { kubernetes.io/arch: amd64 }
                tolerations: [{ key: dedicated, operator: Exists }]
                containers: [{ name: coredns, resources: { limits: { memory: 512Mi } } }]
        ConfigMap/coredns:
          data:
            Corefile: &corefile |
              .:53 {
                  health
                  ready
                  kubernetes cluster.local in-addr.arpa ip6.arpa
                  forward . /etc/resolv.conf
              }
              corp.example:53 {
                  forward . 10.9.9.9
              }
  - { name: adopt, version: "1.33", kubernetes: *edited }
policies:
  - { id: default, addons: { kube-proxy: skip, vpc-cni: skip } }
  - { id: "${adopt}", addons: { coredns: { selfManaged: adopt } } }
events: [upgrade: { to: "1.34" }]
expect:
  secrets: [10.9.9.9]
  clusters:
    "*":
      outcomes: [{ status: succeeded, addons: { coredns: { result: updated, to: v1.12.4-eksbuild.18 } } }]
      objects: *edits
    in-place: { writes: [patch Deployment/coredns] }
    adopt:
      writes: [CreateAddon coredns v1.12.1-eksbuild.2, UpdateAddon coredns v1.12.4-eksbuild.18]
      addons: { coredns: { configuration: { corefile: *corefile, tolerations: [key: dedicated] } } }
