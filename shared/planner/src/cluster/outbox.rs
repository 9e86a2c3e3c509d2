//! What a reconcile has committed and must still send. An entry is removed only by the next
//! commit, so each is sent at least once.

use addonkeeper_core::event::Event;

use super::decision::{Decision, ReconcileInput};

/// The bus accepts the stack's events from its functions only, so the CLI leaves them to those.
pub fn get_next_event<'a>(input: &ReconcileInput<'a>) -> Option<&'a Event> {
    let is_left_to_stack = input.actor.is_cli() && input.actor.has_stack();
    input.state.outbox.first().filter(|_| !is_left_to_stack)
}

/// Whether the cluster has released a slot or left the queue, or its slot has expired.
pub fn is_notification_due(input: &ReconcileInput) -> bool {
    input.state.notification_pending
        || input.state.slot_until.is_some_and(|until| until <= input.now)
}

pub fn record_notification(input: &ReconcileInput) -> Decision {
    let mut decision = input.to_decision();
    decision.state.notification_pending = false;
    decision.state.slot_until.take_if(|until| *until <= input.now);
    decision
}
