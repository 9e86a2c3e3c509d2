//! Executes an event's action, and describes it for the timeline.

use addonkeeper_core::message::RequestKind;
use addonkeeper_engine::{
    Engine, close_breaker, pause_scope, resume_scope,
    rollout::{plan_rollout, start_rollout, stop_rollout},
    trigger_run,
};
use addonkeeper_sandbox::{self as sandbox, Actor, Function, UpgradeEnding, get_last_segment};
use serde_json::{Map, Value, json};

use crate::{Action, Error, World, report::describe_addon_call, worker, world::parse_location};

const OPERATOR: &str = "operator";

pub(crate) enum ActionResult {
    Executed(String),
    /// EKS returned 409, so the event is retried.
    Busy,
}

impl World {
    /// `cluster` is the ARN of the cluster that the action is about, if it is about one.
    pub(crate) async fn execute_action(
        &self,
        action: &Action,
        cluster: Option<&str>,
    ) -> Result<ActionResult, Error> {
        match self.try_execute_action(action, cluster.unwrap_or_default()).await {
            Err(Error::Sandbox(sandbox::Error::Refused(api_error))) if api_error.status == 409 => {
                Ok(ActionResult::Busy)
            }
            Err(Error::Sandbox(sandbox::Error::Refused(api_error))) => {
                let subject = cluster
                    .map(|arn| format!(" for {}", get_last_segment(arn)))
                    .unwrap_or_default();
                Err(Error::Invalid(format!("AWS refuses an event{subject}: {api_error}")))
            }
            other => other.map(ActionResult::Executed),
        }
    }

    async fn try_execute_action(&self, action: &Action, arn: &str) -> Result<String, Error> {
        let (sandbox, hub) = (&self.sandbox, self.sandbox.hub());
        Ok(match action {
            Action::Create(creation) => {
                sandbox.create_cluster(arn, creation).await?;
                "creation starts".into()
            }
            Action::Upgrade(upgrade) => {
                match (sandbox.upgrade_cluster(arn, upgrade).await, upgrade.by) {
                    (Err(_), _) if upgrade.ends == UpgradeEnding::Refused => {
                        format!("a move to {} is refused", upgrade.to)
                    }
                    (Err(api_error), _) => return Err(api_error.into()),
                    (Ok(()), Actor::Eks) => {
                        format!("EKS forces the control plane to {}", upgrade.to)
                    }
                    (Ok(()), _) => format!("the control plane starts moving to {}", upgrade.to),
                }
            }
            Action::Delete {} => {
                sandbox.delete_cluster(arn).await?;
                "deletion starts".into()
            }
            Action::Kubernetes(change) => {
                sandbox.change_kubernetes(arn, change).await?;
                "the cluster's Kubernetes state changes".into()
            }
            Action::NodeGroups(groups) => {
                sandbox.set_node_groups(arn, groups.clone()).await?;
                "the node groups change".into()
            }
            Action::CreateAddon(fields) => self.call_eks("CreateAddon", arn, fields).await?,
            Action::UpdateAddon(fields) => self.call_eks("UpdateAddon", arn, fields).await?,
            Action::DeleteAddon(fields) => self.call_eks("DeleteAddon", arn, fields).await?,
            Action::Trigger {} => {
                self.request_run(arn, RequestKind::Sync).await?;
                "an operator asks for a run".into()
            }
            Action::Revert {} => {
                let run = self.find_last_run_with_write(arn)?;
                self.request_run(arn, RequestKind::Revert { run }).await?;
                "an operator asks for the last change to be reverted".into()
            }
            Action::Heartbeat {} => {
                if parse_location(arn) != *hub {
                    sandbox.fire_schedules(&parse_location(arn))?;
                }
                "its account and region send a heartbeat".into()
            }
            Action::Pause(scope) => {
                let scope = self.substitute_arns_in_text(scope).parse().map_err(Error::engine)?;
                let paused = pause_scope(&self.build_cli_engine()?, &scope, OPERATOR, None)
                    .await
                    .map_err(Error::engine)?;
                format!("an operator pauses {scope}, with {} steps in progress", paused.len())
            }
            Action::Resume(scope) => {
                let scope = self.substitute_arns_in_text(scope).parse().map_err(Error::engine)?;
                resume_scope(&self.build_cli_engine()?, &scope, OPERATOR)
                    .await
                    .map_err(Error::engine)?
            }
            Action::CloseBreaker(release) => {
                let release = release.parse().map_err(Error::engine)?;
                close_breaker(&self.build_cli_engine()?, &release, OPERATOR)
                    .await
                    .map_err(Error::engine)?
            }
            Action::Rollout { soak } => {
                let engine = self.build_cli_engine()?;
                let draft = plan_rollout(&engine, &[], sandbox.clock().start())
                    .await
                    .map_err(Error::engine)?;
                start_rollout(&engine, &draft.members, *soak, OPERATOR)
                    .await
                    .map_err(Error::engine)?;
                let left_out = draft
                    .left_out
                    .iter()
                    .map(|(cluster, reason)| format!("; not {}, as {reason}", cluster.name()));
                format!(
                    "an operator starts a rollout to {} clusters{}",
                    draft.members.len(),
                    left_out.collect::<String>()
                )
            }
            Action::StopRollout {} => {
                stop_rollout(&self.build_cli_engine()?, OPERATOR).await.map_err(Error::engine)?
            }
            Action::PutPolicy(item) => {
                let item = self.substitute_arns(item);
                sandbox.put_policy(&item).await?;
                format!("the policy {} is written", item["id"].as_str().unwrap_or_default())
            }
            Action::DeletePolicy(id) => {
                let id = self.substitute_arns_in_text(id);
                sandbox.delete_policy(&id).await?;
                format!("the policy {id} is deleted")
            }
            Action::Sweep {} => {
                sandbox.fire_schedules(hub)?;
                "the sweep starts".into()
            }
            Action::Catalog(change) => {
                sandbox.change_catalog(change).await;
                format!("the catalog entry of {} {} changes", change.addon, change.version)
            }
            Action::AddonFault(addon_fault) => {
                sandbox.add_addon_fault(addon_fault.clone()).await;
                format!("a fault is injected into EKS operations on {}", addon_fault.addon)
            }
            Action::Fault(fault) => {
                sandbox.add_fault(fault.clone());
                format!("a fault is injected into calls of {}", fault.operation)
            }
            Action::ClearFaults {} => {
                sandbox.clear_faults();
                "the injected faults are cleared".into()
            }
            Action::Event(event) => {
                sandbox.put_event(hub, &self.substitute_arns(event))?;
                "an event reaches the default bus".into()
            }
            Action::Invoke { function, payload } => {
                sandbox.invoke(*function, self.substitute_arns(payload));
                format!("{function} is invoked")
            }
            Action::Message(body) => {
                let input = json!({ "QueueUrl": sandbox.output("WorkQueueUrl"), "MessageBody": self.substitute_arns_in_text(body) });
                sandbox.call(hub, "sqs:SendMessage", input).await?;
                "a message is put on the work queue".into()
            }
            Action::Redrive {} => {
                sandbox.redrive();
                "dead letters are redriven".into()
            }
        })
    }

    /// The CLI's engine, with an administrator's credentials and this stack.
    pub fn build_cli_engine(&self) -> Result<Engine, Error> {
        let settings = worker::load_settings(&self.sandbox.function(Function::Intake)?)?;
        Ok(Engine::new_cli_with_stack(
            self.build_environment(&self.sandbox.administrator(self.sandbox.hub())),
            settings,
        ))
    }

    async fn request_run(&self, arn: &str, kind: RequestKind) -> Result<(), Error> {
        let cluster = arn.parse().map_err(Error::engine)?;
        trigger_run(&self.build_cli_engine()?, &cluster, kind, OPERATOR)
            .await
            .map(drop)
            .map_err(Error::engine)
    }

    fn find_last_run_with_write(&self, arn: &str) -> Result<String, Error> {
        let records = self.sandbox.items("AuditTable")?;
        let intents =
            records.iter().filter(|record| record["subject"] == arn && record["kind"] == "intent");
        let run = intents
            .max_by_key(|record| record["key"].as_str())
            .and_then(|record| record["run"].as_str());
        run.map(str::to_owned).ok_or_else(|| {
            Error::Invalid(format!("{} has no change to revert", get_last_segment(arn)))
        })
    }

    async fn call_eks(
        &self,
        operation: &str,
        arn: &str,
        fields: &Map<String, Value>,
    ) -> Result<String, Error> {
        const FIELDS: [&str; 7] = [
            "addonName",
            "addonVersion",
            "configurationValues",
            "podIdentityAssociations",
            "preserve",
            "resolveConflicts",
            "serviceAccountRoleArn",
        ];
        if let Some(unknown) = fields.keys().find(|key| !FIELDS.contains(&key.as_str())) {
            return Err(Error::Invalid(format!("`{unknown}` is not one of {}", FIELDS.join(", "))));
        }
        let mut input = Value::from(fields.clone());
        input["name"] = get_last_segment(arn).into();
        let text = format!("someone else calls {}", describe_addon_call(operation, &input));
        self.sandbox.call(&parse_location(arn), &format!("eks:{operation}"), input).await?;
        Ok(text)
    }
}
