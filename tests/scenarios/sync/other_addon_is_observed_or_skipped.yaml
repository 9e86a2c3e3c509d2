about: Other add-ons use the same code path under `observe` and `skip`, and an absent one stays absent.
clusters:
  - { name: prod, version: "1.34", defaults: managed, managed: { aws-ebs-csi-driver: {}, eks-pod-identity-agent: {} } }
policies:
  - id: default
    addons:
      aws-ebs-csi-driver: { action: observe, version: latest }
      eks-pod-identity-agent: { action: skip, version: latest }
      metrics-server: sync
events: [trigger: {}]
expect:
  clusters:
    prod:
      outcomes:
        - status: succeeded
          addons:
            aws-ebs-csi-driver: { result: skipped, reason: drift }
            eks-pod-identity-agent: { result: skipped, reason: skipped-by-policy }
            metrics-server: { result: unchanged, reason: absent }
      writes: []
