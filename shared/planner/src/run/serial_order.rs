//! What the add-ons that were planned earlier mean for the next one.

use addonkeeper_core::{addon::Addon, policy::Order, reason::Reason};

use super::size_budget::SizeBudget;
use crate::addon::{context::AddonContext, input::PlanInput};

#[derive(Default)]
pub struct SerialOrder {
    /// The add-on that the next one waits for. Only a serial run has one.
    pub active: Option<Addon>,
    /// The add-on whose failure stops a serial run.
    pub failed: Option<Addon>,
    pub size_budget: SizeBudget,
}

fn is_serial(input: &PlanInput) -> bool {
    !input.is_preview() && input.get_policy().is_none_or(|policy| policy.order != Order::Parallel)
}

impl SerialOrder {
    pub fn new(input: &PlanInput, addons: &[AddonContext]) -> Self {
        // An operation that another run has suspended still means that the cluster is not healthy.
        let failed = input.operations.iter().find(|(_, operation)| {
            let rollback = operation.get_rollback().filter(|_| operation.run != input.run.id);
            rollback.is_some_and(|rollback| rollback.cause.result.is_failure())
        });
        let deferred = input.deferred.iter().find(|other| other.result.is_failure());
        let failed = failed.map(|(addon, _)| addon).or(deferred.map(|other| &other.name));
        let failed = failed.filter(|_| is_serial(input)).cloned();
        let mut order = Self { failed, ..Self::default() };
        let has_begun =
            |cx: &&AddonContext| cx.get_condition().is_some() || cx.operation.has_follow_up();
        addons.iter().filter(has_begun).for_each(|cx| order.record_addon(cx));
        order
    }

    pub fn record_addon(&mut self, cx: &AddonContext) {
        self.size_budget.reserve(cx);
        if !is_serial(&cx.input) {
            return;
        }
        self.active.take_if(|active| *active == cx.addon);
        match cx.get_condition() {
            Some(condition) if condition.result.is_failure() => {
                _ = self.failed.get_or_insert(cx.addon.clone())
            }
            Some(condition) if !condition.is_active() || condition.reason == Reason::Queued => {}
            _ => _ = self.active.get_or_insert(cx.addon.clone()),
        }
    }
}
