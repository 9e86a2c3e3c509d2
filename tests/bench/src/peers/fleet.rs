//! One candidate's sandbox. All have the same seed, clusters and update durations.

use std::{collections::BTreeMap, convert::Infallible, process::Command, time::Duration};

use addonkeeper_sandbox::{
    AddonFault, ClusterSpec, Defaults, Delivery, Sandbox, Session, Timing, Upgrade,
};
use addonkeeper_scenario::{ClockMode, Options, Scenario, World};
use anyhow::{Context, Result, ensure};
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::{
    candidate::{Candidate, Tool},
    job::{ADDONS, Cluster, FROM, Job, TO},
};
use crate::{
    measure::{self, ProcessResult},
    meter::Meter,
};

const LATENCY: Duration = Duration::from_millis(10);
/// The template's default.
const MAX_CHANGING: usize = 25;

pub struct Fleet {
    pub world: World,
    pub meter: Meter,
    pub clusters: Vec<Cluster>,
}

impl Fleet {
    /// The clusters are still on the old Kubernetes version.
    pub async fn new(job: &Job, candidate: Candidate, clusters: Vec<Cluster>) -> Result<Self> {
        let mut scenario = Scenario {
            seed: job.options.seed,
            policies: vec![json!({ "id": "default", "order": candidate.order.name() })],
            timing: Timing {
                cluster_upgrade: SignedDuration::ZERO,
                cluster_lag: SignedDuration::ZERO,
                // For an update that is not part of the job.
                addon: [SignedDuration::from_secs(job.options.shortest.into()); 2],
                ..Timing::default()
            },
            delivery: Delivery {
                cloud_trail: false,
                native: candidate.tool == Tool::StackWithEvents,
                ..Delivery::default()
            },
            ..Scenario::default()
        };
        if clusters.len() > MAX_CHANGING {
            scenario.stack.insert("MaxChanging".into(), clusters.len().into());
        }
        scenario.clusters.extend(clusters.iter().map(|cluster| build_cluster_spec(&cluster.name)));
        let meter = Meter::default();
        let options = Options {
            clock_mode: ClockMode::RealTime,
            latency: LATENCY,
            ca_bundle_path: Some(job.ca_bundle.path().into()),
            ..meter.options(&job.binaries)
        };
        let fleet = Self { world: World::new(&scenario, options).await?, meter, clusters };
        for cluster in &fleet.clusters {
            fleet.set_update_durations(job, &cluster.name, cluster.update_durations).await?;
        }
        Ok(fleet)
    }

    /// Sets how long EKS takes to update each of [`ADDONS`] to its target.
    pub async fn set_update_durations(
        &self,
        job: &Job,
        name: &str,
        update_durations: [Duration; 3],
    ) -> Result<()> {
        for (addon, update_durations) in ADDONS.into_iter().zip(update_durations) {
            let fault = AddonFault {
                addon: addon.into(),
                cluster: Some(name.into()),
                version: job.targets.get(addon).cloned(),
                takes: Some(update_durations.try_into()?),
                ..AddonFault::default()
            };
            self.sandbox().add_addon_fault(fault).await;
        }
        Ok(())
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.world.sandbox
    }

    pub fn arn(&self, name: &str) -> String {
        self.sandbox().hub().cluster_arn(name)
    }

    /// The credentials of a peer or of the CLI, which are also valid in every cluster.
    pub fn session(&self) -> Session {
        self.sandbox().administrator(self.sandbox().hub())
    }

    /// Runs a command against this sandbox.
    pub async fn run(&self, mut command: Command) -> Result<ProcessResult> {
        self.session().configure(&mut command);
        measure::run(&command).await
    }

    /// Upgrades a control plane and its nodes, and discards the resulting invocations.
    pub async fn upgrade(&self, name: &str) -> Result<()> {
        let (sandbox, arn) = (self.sandbox(), self.arn(name));
        sandbox.upgrade_cluster(&arn, &Upgrade::to(TO)).await?;
        sandbox.advance(SignedDuration::ZERO).await?;
        sandbox.set_node_groups(&arn, [("workers".into(), TO.into())].into()).await?;
        while let Some(invocation) = sandbox.next_invocation() {
            sandbox.finish(invocation, Some(&Value::Null));
        }
        Ok(())
    }

    pub async fn upgrade_all(&self) -> Result<()> {
        for cluster in &self.clusters {
            self.upgrade(&cluster.name).await?;
        }
        Ok(())
    }

    /// The event that EKS sends when an upgrade completes.
    pub fn event(&self, name: &str) -> Value {
        let hub = self.sandbox().hub();
        json!({
            "version": "0",
            "id": format!("upgrade-of-{name}"),
            "detail-type": "EKS Cluster Update Succeeded",
            "source": "aws.eks",
            "account": hub.account,
            "time": format!("{:.0}", self.sandbox().clock().now()),
            "region": hub.region,
            "resources": [self.arn(name)],
            "detail": { "updateType": "VersionUpdate" },
        })
    }

    /// Awaits `work`, while firing the sandbox's timers when they are due.
    pub async fn run_with_timers<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        tokio::select! {
            Err(error) = self.run_timers() => Err(error),
            result = work => result,
        }
    }

    async fn run_timers(&self) -> Result<Infallible> {
        let (sandbox, clock) = (self.sandbox(), self.sandbox().clock());
        loop {
            let changed = sandbox.changed();
            sandbox.advance(SignedDuration::ZERO).await?;
            match sandbox.next_due().await {
                Some(due) => {
                    let wait = due.duration_since(clock.now()).try_into().unwrap_or_default();
                    let _ = tokio::time::timeout(wait, changed).await;
                }
                None => changed.await,
            }
        }
    }

    /// Fails unless every add-on of the cluster is active on its target.
    pub async fn verify(&self, job: &Job, name: &str) -> Result<()> {
        let found = self.sandbox().addons(&self.arn(name)).await?;
        for (addon, target) in &job.targets {
            let found = found.get(*addon).with_context(|| format!("{name} has lost {addon}"))?;
            let (version, status) = (&found["addonVersion"], &found["status"]);
            ensure!(
                version == target && status == "ACTIVE",
                "{addon} of {name} is {status} on {version}, and its target is {target}"
            );
        }
        Ok(())
    }

    /// Adds the calls from index `from` on to `counts`, by `service:Operation`.
    pub fn count_calls(&self, from: usize, counts: &mut BTreeMap<String, usize>) {
        for call in self.sandbox().calls().iter().skip(from) {
            *counts.entry(format!("{}:{}", call.service, call.operation)).or_default() += 1;
        }
    }
}

pub fn build_cluster_spec(name: &str) -> ClusterSpec {
    ClusterSpec { defaults: Defaults::Managed, ..ClusterSpec::new(name, FROM) }
}
