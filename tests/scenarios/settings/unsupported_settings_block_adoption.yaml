about: A variable from a Secret, a node selector and a role outside PassableRoles each block an adoption before any write.
clusters:
  - name: secret
    version: "1.33"
    kubernetes:
      patches:
        DaemonSet/aws-node:
          spec: { template: { spec: { containers: [{ name: aws-node, env: [{ name: HTTPS_PROXY, valueFrom: { secretKeyRef: { name: proxy, key: url } } }] }] } } }
  - name: selector
    version: "1.33"
    kubernetes: { patches: { DaemonSet/aws-node: { spec: { template: { spec: { nodeSelector: { kubernetes.io/arch: amd64 } } } } } } }
  - name: role
    version: "1.33"
    kubernetes:
      patches: { ServiceAccount/aws-node: { metadata: { annotations: { eks.amazonaws.com/role-arn: "arn:aws:iam::111122223333:role/cni" } } } }
policies: [{ id: default, addons: { vpc-cni: { selfManaged: adopt }, kube-proxy: skip, coredns: skip } }]
events: [trigger: {}]
expect:
  clusters:
    "*": { writes: [], outcomes: [status: blocked] }
    secret: { last: { addons: { vpc-cni: { reason: cannot-carry, says: [HTTPS_PROXY] } } } }
    selector: { last: { addons: { vpc-cni: { reason: cannot-carry, says: [nodeSelector] } } } }
    role: { last: { addons: { vpc-cni: { reason: role-not-passable, says: ["role/cni"] } } } }
