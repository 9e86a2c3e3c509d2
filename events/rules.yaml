# For each event in in/, the rules whose pattern matches it, whichever bus they are on: `hub` in
# infra/template.yaml and `member` in infra/member.yaml, both deployed to account 111122223333.
# policy-stream.json is not an EventBridge event, so it has no entry.
create-cluster.json: {hub: [CloudTrailRule, MemberCloudTrailRule], member: [CloudTrailRule]}
create-cluster-by-service.json: {hub: [CloudTrailRule, MemberCloudTrailRule], member: [CloudTrailRule]}
update-cluster-version.json: {hub: [CloudTrailRule, MemberCloudTrailRule], member: [CloudTrailRule]}
delete-cluster.json: {hub: [CloudTrailRule, MemberCloudTrailRule], member: [CloudTrailRule]}
update-cluster-version-refused.json: {hub: [], member: []}
update-addon.json: {hub: [], member: []}
ecs-create-cluster.json: {hub: [], member: []}
eks-cluster-creation-succeeded.json: {hub: [EksRule, MemberEksRule], member: [EksRule]}
eks-cluster-update-succeeded.json: {hub: [EksRule, MemberEksRule], member: [EksRule]}
eks-cluster-deletion-succeeded.json: {hub: [EksRule, MemberEksRule], member: [EksRule]}
eks-managed-update-succeeded.json: {hub: [EksRule, MemberEksRule], member: [EksRule]}
eks-addon-update-succeeded.json: {hub: [EksRule, MemberEksRule], member: [EksRule]}
eks-addon-health-degraded.json: {hub: [EksRule, MemberEksRule], member: [EksRule]}
eks-fargate-pod-termination.json: {hub: [], member: []}
heartbeat.json: {hub: [HeartbeatRule], member: []}
# The same format as a heartbeat. It goes straight to the sweep and never reaches the hub's own bus.
schedule.json: {hub: [HeartbeatRule], member: []}
