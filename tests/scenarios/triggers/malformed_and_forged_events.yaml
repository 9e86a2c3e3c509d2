about: Malformed events and an event about an upgrade that never happened change nothing and are not retried.
clusters: [{ name: prod, version: "1.33", defaults: managed, managed: { coredns: { version: v1.11.4-eksbuild.40 } } }]
policies: [id: default]
events:
  - invoke: { function: intake, payload: [not, an, event] }
  - invoke: { function: intake, payload: { source: aws.eks, detail-type: AWS API Call via CloudTrail, detail: 7 } }
  - event:
      version: "0"
      id: 5b0d0f0e-0000-4000-8000-000000000001
      source: aws.eks
      detail-type: EKS Cluster Update Succeeded
      account: "111122223333"
      region: eu-west-1
      time: "2027-01-04T09:00:00Z"
      resources: ["${prod}"]
      detail: { updateType: VersionUpdate }
expect:
  alerts: []
  clusters:
    prod: { writes: [] }
