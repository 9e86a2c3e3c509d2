about: A small fleet in March, with a cluster in each status.
start: 2027-03-08T09:00:00Z
stack: { MemberAccounts: ["444455556666"], Regions: [us-east-1] }
clusters:
  - { name: prod, version: "1.33", defaults: managed }
  - { name: staging, version: "1.34", defaults: managed }
  - name: edge
    version: "1.33"
    region: us-east-1
    kubernetes: { cilium: {}, selfManaged: { vpc-cni: absent } }
  - name: payments
    version: "1.33"
    account: "444455556666"
    defaults: managed
    managed: { vpc-cni: { serviceAccountRoleArn: "arn:aws:iam::444455556666:role/cni" } }
  - name: search
    version: "1.33"
    defaults: managed
    kubernetes: { images: { crashing: ["coredns:v1.12.4"] } }
  - name: batch
    version: "1.34"
    defaults: managed
    managed: { coredns: { version: v1.12.1-eksbuild.2 } }
  - { name: lab, version: "1.32", region: us-east-1, account: "444455556666", defaults: managed }
policies:
  - id: "account:111122223333"
  - id: "${payments}"
  - { id: "${edge}", customCni: cilium }
events:
  - { cluster: prod, upgrade: { to: "1.34", by: oidc } }
  - { at: 20m, cluster: edge, upgrade: { to: "1.34" } }
  - { at: 40m, cluster: payments, upgrade: { to: "1.34" } }
  - { at: 1h, cluster: search, upgrade: { to: "1.34" } }
  - { at: 3h, sweep: {} }
  - { at: 4h, putPolicy: { id: "${staging}", wave: 1 } }
