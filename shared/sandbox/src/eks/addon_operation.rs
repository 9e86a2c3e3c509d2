//! The asynchronous phase of an add-on operation.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{
    AddonEnding, ControlPlane, Step,
    cluster::{Addon, Cluster, Issue, Settings},
};
use crate::{
    Error,
    clock::seconds,
    kube::{self, Health, Resolve},
};

const CHECK_INTERVAL: SignedDuration = seconds(10);
const RECOVERY_DELAY: SignedDuration = seconds(120);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum OperationKind {
    Creation,
    Update,
    Deletion,
}

pub(super) struct AddonOperation {
    /// For an update, the update's id.
    pub id: String,
    pub addon: String,
    pub operation: OperationKind,
    pub desired: Settings,
    pub resolve: Resolve,
    pub ending: AddonEnding,
    /// An injected conflict, reported regardless of the cluster's objects.
    pub conflict: Option<String>,
    pub started: Timestamp,
    pub takes: SignedDuration,
}

enum OperationResult {
    Succeeded,
    /// Succeeded, with unhealthy pods.
    Degraded(Issue),
    /// Failed, with the new version applied.
    TimedOut(Issue),
    /// Failed, with nothing applied.
    Failed(Issue),
}

impl AddonOperation {
    /// The Kubernetes cluster, or `None` if a deletion has superseded this operation.
    fn get_kubernetes_if_current(&self, cluster: &Cluster) -> Option<Arc<kube::Cluster>> {
        let current = cluster.record.addons.get(&self.addon)?.work.as_ref()?;
        cluster.kubernetes.clone().filter(|_| *current == self.id)
    }
}

impl ControlPlane {
    pub(super) async fn apply_addon(
        &mut self,
        cluster: &mut Cluster,
        mut work: AddonOperation,
    ) -> Result<(), Error> {
        let Some(kubernetes) = work.get_kubernetes_if_current(cluster) else { return Ok(()) };
        if work.ending == AddonEnding::LosesRole {
            work.desired.role = None;
        }
        let applies = work.ending != AddonEnding::Fails;
        if applies {
            let conflicts = match work.conflict.take() {
                Some(conflict) => vec![conflict],
                None => {
                    kubernetes
                        .apply_addon(&work.desired.to_kubernetes_addon(&work.addon), work.resolve)
                        .await?
                }
            };
            if !conflicts.is_empty() {
                let message = format!(
                    "Conflicts found when trying to apply. Will not continue due to resolve conflicts mode. Conflicts:\n{}",
                    conflicts.join("\n")
                );
                self.finish_operation(
                    cluster,
                    &work,
                    OperationResult::Failed(Issue { code: "ConfigurationConflict", message }),
                );
                return Ok(());
            }
        }
        self.edit_addon(cluster, &work.addon, |addon| {
            if work.operation == OperationKind::Update {
                addon.status = "UPDATING";
            }
            if applies {
                addon.settings = work.desired.clone();
            }
        });
        if work.ending != AddonEnding::Never {
            let left = work.takes - self.now().duration_since(work.started);
            self.schedule(cluster, left, Step::CheckAddon(work));
        }
        Ok(())
    }

    pub(super) async fn check_addon(
        &mut self,
        cluster: &mut Cluster,
        work: AddonOperation,
    ) -> Result<(), Error> {
        let Some(kubernetes) = work.get_kubernetes_if_current(cluster) else { return Ok(()) };
        let lacks_agent = !work.desired.pod_identity.is_empty()
            && !cluster.record.addons.contains_key("eks-pod-identity-agent");
        let health =
            if lacks_agent { Health::Failing } else { kubernetes.health(&work.addon).await? };
        let is_overdue = self.now().duration_since(work.started) >= self.timing.addon_timeout;
        let end = match (work.ending, &health) {
            (AddonEnding::Fails, _) => OperationResult::Failed(build_internal_failure()),
            (AddonEnding::FailsYetApplied, _) => {
                let until = self.now() + RECOVERY_DELAY;
                self.edit_addon(cluster, &work.addon, |addon| addon.degraded_until = Some(until));
                self.schedule(cluster, RECOVERY_DELAY, Step::CheckHealth);
                OperationResult::TimedOut(build_issue(&Health::Progressing))
            }
            (AddonEnding::Succeeds, _) | (_, Health::Ready) => OperationResult::Succeeded,
            (_, Health::Unschedulable) if work.operation == OperationKind::Creation => {
                OperationResult::Degraded(build_issue(&health))
            }
            _ if is_overdue => OperationResult::TimedOut(build_issue(&health)),
            _ => {
                self.schedule(cluster, CHECK_INTERVAL, Step::CheckAddon(work));
                return Ok(());
            }
        };
        self.finish_operation(cluster, &work, end);
        Ok(())
    }

    pub(super) async fn end_addon(
        &mut self,
        cluster: &mut Cluster,
        work: AddonOperation,
        preserve: bool,
    ) -> Result<(), Error> {
        let Some(kubernetes) = work.get_kubernetes_if_current(cluster) else { return Ok(()) };
        match work.ending {
            AddonEnding::Never => {}
            AddonEnding::Fails => self.finish_operation(
                cluster,
                &work,
                OperationResult::Failed(build_internal_failure()),
            ),
            _ => {
                kubernetes.delete_addon(&work.addon, preserve).await?;
                self.emit_addon_event(cluster, &work.addon, "Deletion Succeeded");
                cluster.edit(self.now()).addons.remove(&work.addon);
            }
        }
        Ok(())
    }

    pub(super) async fn check_all_health(&mut self, cluster: &mut Cluster) -> Result<(), Error> {
        for name in cluster.record.addons.keys().cloned().collect::<Vec<_>>() {
            self.check_health(cluster, &name).await?;
        }
        Ok(())
    }

    /// Moves an idle add-on between ACTIVE and DEGRADED according to its pods' health.
    pub(super) async fn check_health(
        &mut self,
        cluster: &mut Cluster,
        name: &str,
    ) -> Result<(), Error> {
        let (Some(addon), Some(kubernetes)) =
            (cluster.record.addons.get(name), &cluster.kubernetes)
        else {
            return Ok(());
        };
        let is_held =
            addon.work.is_some() || addon.degraded_until.is_some_and(|until| self.now() < until);
        let status = addon.status;
        let is_reported_absent = addon
            .issue
            .as_ref()
            .is_some_and(|known| known.code == build_issue(&Health::Absent).code);
        if is_held || !matches!(status, "ACTIVE" | "DEGRADED") {
            return Ok(());
        }
        let (status, issue, event_name) = match (status, kubernetes.health(name).await?) {
            ("DEGRADED", Health::Ready) => ("ACTIVE", None, "Health Restored"),
            ("DEGRADED", health) if (health == Health::Absent) != is_reported_absent => {
                ("DEGRADED", Some(build_issue(&health)), "Health Degraded")
            }
            ("DEGRADED", _) | (_, Health::Ready | Health::Progressing) => return Ok(()),
            (_, health) => ("DEGRADED", Some(build_issue(&health)), "Health Degraded"),
        };
        self.edit_addon(cluster, name, |addon| (addon.status, addon.issue) = (status, issue));
        self.emit_addon_event(cluster, name, event_name);
        Ok(())
    }

    fn finish_operation(
        &mut self,
        cluster: &mut Cluster,
        work: &AddonOperation,
        end: OperationResult,
    ) {
        let (status, has_failed, issue) = match (end, work.operation) {
            (OperationResult::Succeeded, _) => ("ACTIVE", false, None),
            (OperationResult::Degraded(issue), _) => ("DEGRADED", false, Some(issue)),
            (OperationResult::TimedOut(issue), _) => ("DEGRADED", true, Some(issue)),
            (OperationResult::Failed(issue), OperationKind::Creation) => {
                ("CREATE_FAILED", true, Some(issue))
            }
            (OperationResult::Failed(issue), OperationKind::Update) => {
                ("UPDATE_FAILED", true, Some(issue))
            }
            (OperationResult::Failed(issue), OperationKind::Deletion) => {
                ("DELETE_FAILED", true, Some(issue))
            }
        };
        let (update, event_name) =
            if has_failed { ("Failed", "Failed") } else { ("Successful", "Succeeded") };
        cluster.edit(self.now()).end_update(&work.id, update, issue.clone());
        self.edit_addon(cluster, &work.addon, |addon| {
            (addon.status, addon.issue, addon.work) = (status, issue, None);
        });
        self.emit_addon_event(cluster, &work.addon, &format!("{:?} {event_name}", work.operation));
    }

    fn edit_addon(&self, cluster: &mut Cluster, name: &str, edit: impl FnOnce(&mut Addon)) {
        if let Some(addon) = cluster.edit(self.now()).addons.get_mut(name) {
            addon.modified = self.now();
            edit(addon);
        }
    }

    fn emit_addon_event(&self, cluster: &Cluster, name: &str, event_name: &str) {
        if let Some(addon) = cluster.record.addons.get(name) {
            self.emit_resource_event(
                cluster,
                &addon.arn,
                &format!("EKS Addon {event_name}"),
                json!({}),
            );
        }
    }
}

fn build_internal_failure() -> Issue {
    Issue {
        code: "InternalFailure",
        message: "The operation failed because of an internal error.".into(),
    }
}

fn build_issue(health: &Health) -> Issue {
    let (code, cause) = match health {
        Health::Absent => ("K8sResourceNotFound", "its workload was not found"),
        Health::Unschedulable => (
            "InsufficientNumberOfReplicas",
            "all deployments have all pods unscheduled no nodes available to schedule pods",
        ),
        _ => ("InsufficientNumberOfReplicas", "it doesn't have the desired number of replicas"),
    };
    Issue { code, message: format!("The add-on is unhealthy because {cause}.") }
}
