about: Network policy was enabled manually, in the ConfigMap and in the agent's arguments. An adoption that overwrites keeps it enabled.
clusters:
  - name: prod
    version: "1.33"
    kubernetes:
      selfManaged: { vpc-cni: v1.20.1-eksbuild.1 }
      patches:
        ConfigMap/amazon-vpc-cni: &switch { data: { enable-network-policy-controller: "true" } }
        DaemonSet/aws-node:
          spec:
            template:
              spec:
                containers:
                  - name: aws-eks-nodeagent
                    args:
                      - --enable-ipv6=false
                      - --enable-network-policy=true
                      - --enable-cloudwatch-logs=false
                      - --enable-policy-event-logs=false
                      - --log-file=/var/log/aws-routed-eni/network-policy-agent.log
                      - --metrics-bind-addr=:8162
                      - --health-probe-bind-addr=:8163
                      - --conntrack-cache-cleanup-period=300
                      - --log-level=debug
policies: [{ id: default, addons: { vpc-cni: { selfManaged: adopt }, kube-proxy: skip, coredns: skip } }]
events: [upgrade: { to: "1.34" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: succeeded, addons: { vpc-cni: { result: updated } } }]
      objects:
        ConfigMap/amazon-vpc-cni: *switch
        DaemonSet/aws-node: { spec: { template: { spec: { containers: [args: [--enable-network-policy=true]] } } } }
