about: A preview of an upgrade to vpc-cni 1.22 names the EC2 permissions that it needs.
clusters: [{ name: prod, version: "1.34", defaults: managed, nodeGroups: {} }]
policies: [{ id: default, mode: observe }]
events: [upgrade: { to: "1.35" }]
expect:
  clusters:
    prod:
      outcomes: [{ status: previewed, says: ["ec2:DescribeSubnets", "ec2:DescribeSecurityGroups"] }]
      writes: []
      access: []
