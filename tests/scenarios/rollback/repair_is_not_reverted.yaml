about: During a pause, a user gives a failed add-on a new role or new values. The pending rollback does not undo that.
stack: { PassableRoles: "arn:aws:iam::111122223333:role/*", MaxUnproven: 4 }
clusters:
  - { name: role, version: "1.33", defaults: managed, kubernetes: &crashing { images: { crashing: ["amazon-k8s-cni:v1.21"] } } }
  - { name: values, version: "1.33", defaults: managed, kubernetes: *crashing }
  - { name: values-unseen, version: "1.33", defaults: managed, kubernetes: { <<: *crashing, access: none }, authenticationMode: CONFIG_MAP }
  - { name: untouched, version: "1.33", defaults: managed, kubernetes: *crashing }
policies: [{ id: default, addons: { vpc-cni: { version: v1.21.1-eksbuild.7 }, coredns: skip, kube-proxy: skip } }]
timing: { addon: [6s, 6s], addonTimeout: 20s }
events:
  - trigger: {}
  - { at: 60s, pause: all }
  - { at: 20m, cluster: role, updateAddon: { addonName: vpc-cni, serviceAccountRoleArn: "arn:aws:iam::111122223333:role/mended" } }
  - { at: 20m, cluster: values*, updateAddon: { addonName: vpc-cni, configurationValues: '{"env":{"WARM_IP_TARGET":"5"}}' } }
  - { at: 25m, resume: all }
expect:
  clusters:
    role:
      last: &left { status: failed, addons: { vpc-cni: { result: failed, says: [Someone else has changed] } } }
      addons: { vpc-cni: { serviceAccountRoleArn: "arn:aws:iam::111122223333:role/mended" } }
    values*: { last: *left, addons: { vpc-cni: { configuration: { env: { WARM_IP_TARGET: "5" } } } } }
    untouched: { last: { addons: { vpc-cni: { result: reverted } } } }
