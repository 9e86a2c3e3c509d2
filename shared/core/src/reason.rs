//! Reason codes. They are permanent: add to the list, never rename.

macro_rules! reasons {
    ($($name:ident: $meaning:literal, $advice:literal;)+) => {
        /// Why an add-on has its result, or what a finding is about.
        #[derive(
            Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
            strum::Display, strum::EnumString, strum::VariantArray,
        )]
        #[serde(rename_all = "kebab-case")]
        #[strum(serialize_all = "kebab-case")]
        pub enum Reason {
            $(#[doc = $meaning] $name,)+
        }

        impl Reason {
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$name => $meaning,)+ }
            }

            /// What a user should do about it.
            pub fn advice(self) -> &'static str {
                match self { $(Self::$name => $advice,)+ }
            }
        }
    };
}

reasons! {
    // Changed
    Synced: "The add-on was moved to the version and settings that the policy asks for.", "Nothing.";
    Installed: "The add-on was absent and the policy says `ensure`.", "Nothing.";
    Adopted: "A self-managed add-on became the managed one, with its settings.", "Nothing.";
    Removed: "The policy says `remove` and the guards allowed it.", "Nothing.";
    RevertedOnRequest: "`addonkeeper revert` rolled back what an earlier run changed.", "`addonkeeper trigger` allows the reverted version again.";
    InPlaceLimit: "An in-place sync of the VPC CNI stays within its minor, and among the releases whose node agent is known, so it stopped short of the target.", "Set `selfManaged: adopt` to go further.";

    // Unchanged
    UpToDate: "The add-on already matches the policy.", "Nothing.";
    Ahead: "The installed version is above the target, and nothing is downgraded.", "To go down, pin the exact version in the cluster's own policy.";
    StillCompatible: "The installed version is compatible with the cluster, and the run moves only incompatible versions.", "Run `addonkeeper trigger` or set `version` to move it.";
    Absent: "The add-on is not installed, and `sync` never installs.", "Use `ensure` to have it installed.";
    CustomCniDeclared: "The policy names another CNI.", "Nothing.";
    SkippedByPolicy: "The policy says `skip`.", "Nothing.";
    Drift: "The add-on differs from the policy, whose action is `observe`.", "Change it with the tool that owns it.";
    OwnedElsewhere: "A Helm release, Argo CD or Flux owns the workload.", "Change or remove it through that owner.";
    Parked: "The workload is kept off the cluster's nodes on purpose, or was deleted while EKS still manages it.", "Restore its selector or replicas to have it synced again.";
    NoPolicy: "No policy covers the cluster.", "Add a policy for the cluster, its account or `default`. A change stays pending for 24 hours.";
    EarlierFailure: "Another add-on failed earlier in a serial run, or this one failed in an earlier run.", "Fix the failure, then run `addonkeeper trigger`.";
    NotInRun: "The rollout or revert does not include this add-on, or the rollout or `sync` was stopped.", "Nothing.";
    Superseded: "A newer cluster change or request took over.", "Read the run that follows it.";

    // Waiting
    InProgress: "A step has started and has not ended.", "Nothing.";
    Queued: "Another add-on goes first.", "Nothing.";
    AddonBusy: "Someone else is changing the add-on.", "Nothing.";
    ClusterNotReady: "The cluster is being created or updated.", "Nothing.";
    WaitingForNodes: "No node can run the add-on's pods.", "Add nodes. The run resumes automatically.";
    AccessPending: "An access entry was just granted and is not in effect yet.", "Nothing.";
    KubernetesBusy: "The Kubernetes API did not respond, and the read is being retried.", "Nothing.";
    FleetCap: "As many clusters are changing as the stack allows, in all or on a version that is not proven healthy yet.", "Nothing.";
    BreakerOpen: "The version failed its health check on two clusters.", "`deny` the version, or close the breaker with `addonkeeper resume --release`.";
    Paused: "A policy level says `mode: paused`, or someone ran `addonkeeper pause`.", "Remove the pause, or run `addonkeeper resume`. The run resumes automatically.";
    OutsideWindow: "None of the policy's `windows` is open.", "Nothing, or widen `windows`.";
    HeldAfterUpgrade: "`holdAfterUpgrade` keeps a still-compatible add-on where it is.", "Nothing, or shorten the hold.";

    // Blocked
    InvalidPolicy: "A policy that covers the cluster is invalid.", "Fix the field that the message names.";
    AccessDenied: "AWS denied a call.", "Grant the action that the message names, or install the member template in that account.";
    AwsUnavailable: "A call to AWS has kept failing, or its reply cannot be read.", "Read the message. Each sweep tries again.";
    RoleNotPassable: "The add-on's IAM role may not be passed to EKS.", "Add the role to the stack's `PassableRoles`.";
    NoKubernetesAccess: "The add-on is not managed, and the Kubernetes API cannot be read or written.", "Follow the fix in the message, or run `addonkeeper sync` with credentials that have access.";
    NoVersionForKubernetes: "The policy's version map, or EKS's catalog, has nothing for this Kubernetes version.", "Add an entry for that version, or a `\"*\"` entry.";
    VersionNotOffered: "The pinned version is not available for this cluster.", "Pin one of the versions that the message lists.";
    VersionDenied: "The target is in the policy's `deny` list, or was reverted on this cluster.", "Pin another version. After a revert, `addonkeeper trigger` tries it again.";
    MissingStep: "The VPC CNI moves one minor at a time, and an intermediate minor is not available or is denied.", "Lift the `deny` entry, or move the add-on past the gap by hand.";
    VersionLowered: "Someone lowered a version that addonkeeper had set.", "If another tool owns the version, set `action: observe`. Otherwise change the policy's `version`.";
    InvalidConfiguration: "The configuration violates the schema of the target or of an intermediate version.", "Fix or remove the key that the message names. Keys are never dropped for you.";
    SettingsReverted: "These settings caused a regression, and were reverted.", "Correct them, or run `addonkeeper trigger` to send them again.";
    RollbackSuspended: "A failed step is due to be reverted, and the policy's `skip` or `observe` allows no write.", "Let the policy enforce the add-on again, or follow the rollback instructions in the message.";
    OperationSuspended: "A removal, or the clean-up of a failed creation, has begun, and the policy now allows no write to the add-on.", "Enforce the add-on again: `remove` finishes a removal, and `sync` ends it where it is.";
    TooLarge: "The change and its rollback would exceed the size limit of the cluster's state item.", "Shorten the configuration, change fewer values at once, or update the add-on by hand.";
    PodIdentityAgentMissing: "The add-on uses Pod Identity and the agent is not installed.", "Install the `eks-pod-identity-agent` add-on.";
    Conflict: "A field was edited by hand, and EKS would have to overwrite it.", "Move the edit into `configuration`, undo it, or set `conflicts: overwrite`.";
    CorefileIncompatible: "The Corefile would not work with the target CoreDNS.", "Fix the line that the message names.";
    MissingPermission: "The add-on's ClusterRole lacks a rule that the target version needs.", "Add the rule that the message names.";
    UnrecognisedWorkload: "The workload has an unknown image, a digest, no tag or an extra container.", "Update it by hand, or set `action: skip`.";
    ImageNotFound: "The registry does not have the target tag.", "Push the tag to the registry, or pin a version that it has.";
    NeedsAdoption: "An in-place sync cannot deliver this configuration, role or version.", "Set `selfManaged: adopt`.";
    CannotCarry: "A live setting cannot be expressed in the managed add-on's configuration.", "Undo the setting, or keep `selfManaged: in-place`.";
    NodesNotReady: "Nodes that the step did not break are not ready, and use up the DaemonSet's `maxUnavailable`. A rollout that they stall is rolled back.", "Repair or delete the nodes. The next sweep tries again.";
    OtherDnsInstalled: "The policy says `ensure`, and another DNS server is behind the `kube-dns` Service.", "Set `action: skip`, or remove that server.";
    StillInUse: "The cluster still depends on the add-on, or the evidence that it does not is missing.", "Do what the message says. `force: true` in the cluster's own policy lifts the guard.";
    KeepsReturning: "Something installs the add-on again after each removal.", "Turn it off in the tool that creates the cluster, then run `addonkeeper trigger`.";
    CannotRevert: "EKS no longer offers the earlier version, or the add-on has changed again since.", "Follow the rollback instructions in the message.";
    Refused: "EKS or Kubernetes refused the write.", "Read their message, and fix the cause.";

    // Failed
    UpdateFailed: "EKS reported that the step failed.", "Read EKS's message, fix the cause, then run `addonkeeper trigger`.";
    Unhealthy: "The add-on was not healthy after the step. As a finding: it is unhealthy, and the run did not touch it.", "Inspect its pods, then run `addonkeeper trigger`.";
    ImagePullFailed: "Nodes could not pull the new image.", "Check the registry and the nodes' access to it, then run `addonkeeper trigger`.";
    CrashLoop: "The new version's pods keep crashing.", "Read their logs, then `deny` the version or fix the cause.";
    NotDelivered: "EKS accepted the step, but a role, a setting or the image is not what was asked for. As a finding: running pods have yet to read a new setting.", "Compare the add-on with the message, and correct or restart it by hand.";
    TimedOut: "The step made no progress, or could not start, within its `timeout`.", "Follow the rollback instructions in the message.";

    // Findings
    UndeclaredCni: "A CNI runs that the policy does not name.", "Set `customCni`, and `cniMode` if it is chained.";
    CniMismatch: "The CNI that runs is not as the policy describes it.", "Correct `customCni` or `cniMode`.";
    NodeAgentTooOld: "The VPC CNI's node agent is too old for the CNI beside it, which breaks new pods while `aws-node` stays ready.", "Set the agent's image to the version that the message names. `addonkeeper trigger` does that for a self-managed vpc-cni.";
    NodeGroupsBehind: "Managed node groups run an older Kubernetes version than the control plane.", "Upgrade them. addonkeeper never changes node groups.";
    ReplicasDropped: "The Deployment has fewer replicas than before the change.", "Set `replicaCount` or `autoScaling` in `configuration`.";
    NeedsEc2Permissions: "The target VPC CNI needs `ec2:DescribeSubnets` and `ec2:DescribeSecurityGroups`.", "If its role has a custom or IPv6 policy, add both first.";
    NodesNeedReplacing: "The VPC CNI came from below v1.13.2.", "Replace all nodes.";
    NotChecked: "A check could not be made with the current access.", "Check what the message names yourself, or bind the shipped RBAC.";
    ObjectsLeft: "RBAC or an admission policy kept a removal from deleting some objects.", "Delete the listed objects by hand.";
}
