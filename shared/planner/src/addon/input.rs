//! Everything that the plan of one run depends on.

use std::collections::BTreeSet;

use addonkeeper_core::{
    addon::Addon,
    fleet::{ConcurrencyLimits, Fleet},
    hash_key::HashKey,
    history::ClusterHistory,
    inventory::Inventory,
    operation::Operations,
    outcome::AddonOutcome,
    policy::{Action, CniMode, Mode, Policy, PolicyResolution},
    run::{Run, Trigger},
};
use jiff::{SignedDuration, Timestamp};

/// Terraform often writes the policy just after the cluster. A later policy gives only a preview.
const POLICY_WAIT_TIMEOUT: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Clone, Copy)]
pub struct PlanInput<'a> {
    pub resolution: &'a PolicyResolution,
    pub inventory: &'a Inventory,
    pub run: &'a Run,
    /// The cluster's operations, other runs' included.
    pub operations: &'a Operations,
    /// The outcomes of the add-ons that another open run is responsible for. They are not planned.
    pub deferred: &'a [AddonOutcome],
    /// The size of the stored state that belongs to other open runs.
    pub reserved_bytes: usize,
    pub history: &'a ClusterHistory,
    pub fleet: &'a Fleet,
    pub hash_key: &'a HashKey,
    pub limits: ConcurrencyLimits,
    pub now: Timestamp,
    /// The run has been quiescent, so the results that it has may be old.
    pub was_pending: bool,
    /// Set for an add-on whose operation has begun, which `applyOn` no longer gates.
    pub is_admitted: bool,
}

impl<'a> PlanInput<'a> {
    pub(crate) fn get_policy(&self) -> Option<&'a Policy> {
        self.resolution.policy()
    }

    /// Whether the policy declares a CNI that replaces the VPC CNI.
    pub(crate) fn replaces_vpc_cni(&self) -> bool {
        self.get_policy().is_some_and(|policy| {
            policy.custom_cni.is_some() && policy.cni_mode == CniMode::Replace
        })
    }

    pub(crate) fn has_written(&self) -> bool {
        self.run.has_written(self.operations)
    }

    /// Whether this run only shows what it would do.
    pub(crate) fn is_preview(&self) -> bool {
        let has_no_policy =
            self.run.has_no_policy || *self.resolution == PolicyResolution::NoPolicy;
        self.run.preview
            || (has_no_policy
                && !self.has_written()
                && self.now >= self.run.started_at + POLICY_WAIT_TIMEOUT)
            || self.get_policy().is_some_and(|policy| {
                let is_trigger_disabled = self
                    .run
                    .trigger
                    .get_required_apply_on()
                    .is_some_and(|on| !policy.apply_on.contains(&on));
                policy.mode == Mode::Observe || (is_trigger_disabled && !self.is_admitted)
            })
    }

    /// When the run for the cluster's newest upgrade began.
    pub(crate) fn get_upgrade_time(&self) -> Option<Timestamp> {
        (self.run.trigger == Trigger::Upgrade)
            .then_some(self.run.started_at)
            .or(self.history.upgraded_at)
    }

    /// The add-ons to plan, in serial order. A removal of the VPC CNI goes first, before a node can
    /// come to depend on it.
    pub(crate) fn list_addons(&self) -> Vec<Addon> {
        let named = self.get_policy().into_iter().flat_map(|policy| policy.addons.keys());
        let all: BTreeSet<_> =
            named.chain(self.run.addons.keys()).chain(&Addon::DEFAULTS).collect();
        let is_planned = |addon: &&Addon| self.deferred.iter().all(|other| other.name != **addon);
        let mut addons: Vec<_> = all.into_iter().filter(is_planned).cloned().collect();
        let removes_cni = (self.get_policy().and_then(|policy| policy.addons.get(&Addon::VpcCni)))
            .is_some_and(|cni| cni.action == Action::Remove);
        addons.sort_by_key(|addon| !(removes_cni && *addon == Addon::VpcCni));
        addons
    }
}
