//! State shared by all services, and the fault injection and logging applied to every call.

use std::sync::Arc;

use aws_smithy_async::rt::sleep::AsyncSleep;
use futures::{FutureExt, future::BoxFuture};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::json;
use tokio::sync::Notify;

use crate::{
    Call, Clock, Delivery, FaultKind, Interrupt, UnsetConditionKeys,
    eks::AccessEntries,
    faults::{FaultDecision, Faults, Target},
    identity::{AccessKeys, Identity},
    kube::{self, HookAction},
    lambda::InvocationQueue,
    services::{ad_hoc::AdHocResources, dynamodb::Tables, events::Published},
    stack::Stack,
};

pub(crate) struct Cloud {
    pub seed: u64,
    pub clock: Clock,
    pub stack: Stack,
    pub delivery: Delivery,
    pub unset_condition_keys: UnsetConditionKeys,
    pub keys: Mutex<AccessKeys>,
    pub faults: Mutex<Faults>,
    pub calls: Mutex<Vec<Call>>,
    pub first_request: Mutex<Option<Timestamp>>,
    pub access: Mutex<AccessEntries>,
    pub tables: Mutex<Tables>,
    pub invocation_queue: Mutex<InvocationQueue>,
    pub published: Mutex<Published>,
    pub ad_hoc: Mutex<AdHocResources>,
    /// The fault decisions of in-flight Kubernetes calls, by caller and request.
    pub pending_decisions: Mutex<Vec<(String, FaultDecision)>>,
    /// Notified when a new task, event or message is scheduled.
    pub changed: Notify,
}

impl Cloud {
    /// Decides which fault applies to a call. `None` means that the caller was killed, and the call
    /// must have no effect.
    pub fn admit(&self, caller: &Identity, target: &Target) -> Option<FaultDecision> {
        let Some(process) = &caller.process else { return Some(FaultDecision::default()) };
        if *process.killed.borrow() {
            return None;
        }
        let decision = self.faults.lock().decide(target, self.clock.now());
        if decision.interrupt == Some(Interrupt::KillBefore) {
            process.killed.send_replace(true);
            return None;
        }
        Some(decision)
    }

    /// Logs a completed call, and returns whether to send its reply.
    pub fn record_call(&self, caller: &Identity, decision: FaultDecision, call: Call) -> bool {
        self.calls.lock().push(call);
        if let (Some(process), Some(Interrupt::KillAfter)) = (&caller.process, decision.interrupt) {
            process.killed.send_replace(true);
            return false;
        }
        !decision.loses_reply()
    }

    fn find_kubernetes_caller(&self, call: &kube::Call) -> Option<Arc<Identity>> {
        self.keys.lock().find(call.access_key_id.as_ref()?)
    }

    fn record_kubernetes_call(
        &self,
        caller: &Identity,
        decision: FaultDecision,
        call: &kube::Call,
        status: u16,
    ) -> bool {
        let input = json!({
            "kind": call.kind, "namespace": call.namespace, "name": call.name, "query": call.query, "body": call.body,
        });
        let record = Call {
            time: self.clock.now(),
            function: caller.function(),
            caller: caller.arn.clone(),
            service: "kubernetes".into(),
            operation: call.verb.clone(),
            cluster: Some(call.cluster.clone()),
            error: (status >= 400).then(|| status.to_string()),
            wrote: call.is_write() && status < 300,
            grants: Vec::new(),
            input: input.to_string().into(),
        };
        self.record_call(caller, decision, record)
    }

    async fn before_kubernetes(&self, call: &kube::Call) -> HookAction {
        let Some(caller) = self.find_kubernetes_caller(call) else { return HookAction::Proceed };
        let target = Target {
            service: "kubernetes",
            operation: &call.verb,
            account: &caller.account,
            cluster: Some(&call.cluster),
            is_write: call.is_write(),
        };
        let Some(decision) = self.admit(&caller, &target) else { return HookAction::Disconnect };
        self.clock.sleep(decision.delay).await;
        let status = match decision.fault {
            Some(FaultKind::Throttle) => 429,
            Some(FaultKind::ServerError) => 500,
            Some(FaultKind::Conflict) => 409,
            Some(FaultKind::Denied) => 403,
            _ => {
                self.pending_decisions.lock().push((format_call_key(call), decision));
                return HookAction::Proceed;
            }
        };
        match self.record_kubernetes_call(&caller, decision, call, status) {
            true => HookAction::Fail(status),
            false => HookAction::Disconnect,
        }
    }

    fn after_kubernetes(&self, call: &kube::Call, status: u16) -> HookAction {
        let label = format_call_key(call);
        let decision =
            self.pending_decisions.lock().extract_if(.., |(other, _)| *other == label).next();
        match self.find_kubernetes_caller(call).zip(decision) {
            Some((caller, (_, decision)))
                if !self.record_kubernetes_call(&caller, decision, call, status) =>
            {
                HookAction::Disconnect
            }
            _ => HookAction::Proceed,
        }
    }
}

fn format_call_key(call: &kube::Call) -> String {
    format!("{:?} {} {call} {}", call.access_key_id, call.cluster, call.query)
}

impl kube::Host for Cloud {
    fn now(&self) -> Timestamp {
        self.clock.now()
    }

    fn signing_time(&self) -> Timestamp {
        if self.clock.is_running() { Timestamp::now() } else { self.clock.now() }
    }

    fn caller(&self, access_key_id: &str) -> Option<kube::Caller> {
        self.keys.lock().find(access_key_id).map(|caller| kube::Caller {
            secret_access_key: caller.secret.clone(),
            principal: caller.principal.clone(),
            administrator: caller.policy.is_none(),
        })
    }

    fn access_entry(&self, cluster_arn: &str, principal: &str) -> Option<kube::AccessEntry> {
        self.access.lock().get_effective_entry(cluster_arn, principal, self.clock.now())
    }

    fn before<'a>(&'a self, call: &'a kube::Call) -> BoxFuture<'a, HookAction> {
        self.before_kubernetes(call).boxed()
    }

    fn after<'a>(&'a self, call: &'a kube::Call, status: u16) -> BoxFuture<'a, HookAction> {
        async move { self.after_kubernetes(call, status) }.boxed()
    }
}
