//! Runs the whole job for one candidate.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use addonkeeper_sandbox::{Bootstrap, Function};
use addonkeeper_scenario::{Action, Event, Report};
use anyhow::{Context, Result, anyhow, ensure};
use futures::future::join_all;
use jiff::SignedDuration;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::{
    candidate::{Candidate, Tool},
    fleet::{Fleet, build_cluster_spec},
    job::{Cluster, Job},
    tofu::{self, Plan},
};
use crate::{
    measure::{self, Usage},
    meter::round_to_billed,
};

/// The cluster that is updated before the others, and is not measured.
const WARM_UP_CLUSTER: &str = "first";

/// Totals are for all the runs together.
#[derive(Default)]
pub struct Metrics {
    /// For each cluster: the time beyond EKS's own work.
    pub delays: Vec<Duration>,
    pub work: Duration,
    pub cpu: Duration,
    /// Of the stack's functions, only `reconcile` counts.
    pub peak: u64,
    pub billed: Duration,
    /// Processes started.
    pub starts: usize,
    pub calls: BTreeMap<String, usize>,
}

impl Metrics {
    fn add_process(&mut self, usage: Usage) {
        self.cpu += usage.cpu;
        self.peak = self.peak.max(usage.peak);
        self.starts += 1;
    }
}

/// A candidate that is ready to start.
pub struct PreparedCandidate {
    pub candidate: Candidate,
    job: Arc<Job>,
    fleets: Vec<Fleet>,
    plan: Option<Plan>,
    metrics: Mutex<Metrics>,
}

impl PreparedCandidate {
    pub async fn prepare(job: Arc<Job>, candidate: Candidate) -> Result<Self> {
        let (clusters, mut fleets, mut plan) = (job.clusters(candidate), Vec::new(), None);
        if candidate.tool == Tool::Tofu {
            plan = Some(Plan::new(&job, candidate).await?);
            for cluster in clusters {
                let cluster = Cluster { name: tofu::CLUSTER.into(), ..cluster };
                fleets.push(Fleet::new(&job, candidate, vec![cluster]).await?);
            }
        } else {
            for group in clusters.chunks(if job.options.apart { 1 } else { clusters.len() }) {
                fleets.push(Fleet::new(&job, candidate, group.to_vec()).await?);
            }
        }
        try_join_runs(fleets.iter().map(async |fleet| {
            if Tool::STACKS.contains(&candidate.tool) {
                warm_up(&job, fleet).await?;
            }
            fleet.upgrade_all().await
        }))
        .await?;
        Ok(Self { candidate, job, fleets, plan, metrics: Mutex::default() })
    }

    pub async fn run_benchmark(&self) -> Result<Metrics> {
        try_join_runs(self.fleets.iter().map(|fleet| self.run_on_fleet(fleet))).await?;
        Ok(std::mem::take(&mut self.metrics.lock()))
    }

    async fn run_on_fleet(&self, fleet: &Fleet) -> Result<()> {
        let earlier_calls = fleet.sandbox().calls().len();
        match self.candidate.tool {
            Tool::Stack | Tool::StackWithEvents => self.run_stack(fleet).await?,
            Tool::PythonFunction | Tool::NodeFunction => {
                fleet.run_with_timers(self.run_function(fleet)).await?
            }
            _ => {
                let runs = fleet.clusters.iter().map(|cluster| self.run_command(fleet, cluster));
                fleet.run_with_timers(try_join_runs(runs)).await?;
            }
        }
        for cluster in &fleet.clusters {
            fleet.verify(&self.job, &cluster.name).await?;
        }
        fleet.count_calls(earlier_calls, &mut self.metrics.lock().calls);
        Ok(())
    }

    async fn run_stack(&self, fleet: &Fleet) -> Result<()> {
        let mut events = Vec::new();
        for cluster in &fleet.clusters {
            let event = Action::Event(fleet.event(&cluster.name));
            events.push(Event::new(cluster.starts_after.try_into()?, event));
        }
        let start = fleet.sandbox().clock().now();
        let report = run_events(fleet, &events).await?;
        for cluster in &fleet.clusters {
            let (arn, started) = (fleet.arn(&cluster.name), start + cluster.starts_after);
            let done = report.outcomes.iter().find(|published| {
                let detail = &published.detail;
                published.time > started
                    && detail["cluster"] == arn
                    && detail["status"] == "succeeded"
            });
            let done = done.with_context(|| format!("no run of {} succeeded", cluster.name))?;
            self.record_duration(cluster, done.time.duration_since(started).unsigned_abs())?;
        }
        let mut metrics = self.metrics.lock();
        for sample in fleet.meter.take()? {
            metrics.cpu += sample.usage.cpu;
            metrics.billed += round_to_billed(sample.duration);
            metrics.starts += usize::from(sample.is_cold);
            if sample.function == Function::Reconcile {
                metrics.peak = metrics.peak.max(sample.usage.peak);
            }
        }
        Ok(())
    }

    /// As in Lambda, and as for the stack, an idle instance is used before a new one is started.
    async fn run_function(&self, fleet: &Fleet) -> Result<()> {
        let idle = Mutex::new(Vec::new());
        try_join_runs(fleet.clusters.iter().map(|cluster| self.invoke(fleet, cluster, &idle)))
            .await?;
        for instance in idle.into_inner() {
            let usage = measure::read_process_usage(
                instance.process_id().context("an instance has ended")?,
            )?;
            self.metrics.lock().add_process(usage);
        }
        Ok(())
    }

    async fn invoke(
        &self,
        fleet: &Fleet,
        cluster: &Cluster,
        idle: &Mutex<Vec<Bootstrap>>,
    ) -> Result<()> {
        sleep(cluster.starts_after).await;
        let (started, instance) = (Instant::now(), idle.lock().pop());
        let mut instance = match instance {
            Some(instance) => instance,
            None => Bootstrap::start(&fleet.session(), self.candidate.function()).await?,
        };
        instance.invoke(&fleet.event(&cluster.name)).await.map_err(|cause| anyhow!(cause))?;
        let elapsed = started.elapsed();
        idle.lock().push(instance);
        self.metrics.lock().billed += round_to_billed(elapsed);
        self.record_duration(cluster, elapsed)
    }

    async fn run_command(&self, fleet: &Fleet, cluster: &Cluster) -> Result<()> {
        sleep(cluster.starts_after).await;
        let (directory, region) = (tempfile::tempdir()?, &fleet.sandbox().hub().region);
        let command = match &self.plan {
            Some(plan) => plan.apply(directory.path())?,
            None => self.candidate.command(&self.job, &cluster.name, region, directory.path())?,
        };
        let process_result = fleet.run(command).await?.ensure_success()?;
        // eksupgrade exits with 0 whatever has happened.
        let output = process_result.stdout + &process_result.stderr;
        ensure!(!output.contains("Exception encountered"), "{output}");
        self.record_duration(cluster, process_result.wall)?;
        let mut metrics = self.metrics.lock();
        metrics.add_process(process_result.usage);
        if let Some(plan) = &self.plan {
            metrics.add_process(plan.usage);
            plan.fleet.count_calls(0, &mut metrics.calls);
        }
        Ok(())
    }

    fn record_duration(&self, cluster: &Cluster, elapsed: Duration) -> Result<()> {
        let work = cluster.work(self.candidate.order);
        let delay =
            elapsed.checked_sub(work).context("the tool reported success before EKS finished")?;
        let mut metrics = self.metrics.lock();
        metrics.delays.push(delay);
        metrics.work += work;
        Ok(())
    }
}

/// Brings the stack to a steady state: one run on each cluster, which creates its access entry, and
/// one cluster that has proven the new versions.
async fn warm_up(job: &Job, fleet: &Fleet) -> Result<()> {
    fleet.sandbox().add_clusters(&build_cluster_spec(WARM_UP_CLUSTER)).await?;
    // Simultaneous update events contend for the lease, and the second is delayed by minutes.
    fleet
        .set_update_durations(
            job,
            WARM_UP_CLUSTER,
            [13_500, 15_500, 18_500].map(Duration::from_millis),
        )
        .await?;
    fleet.upgrade(WARM_UP_CLUSTER).await?;
    let actions = [Action::Event(fleet.event(WARM_UP_CLUSTER)), Action::Trigger {}];
    run_events(fleet, &actions.map(|action| Event::new(SignedDuration::ZERO, action))).await?;
    fleet.meter.take()?;
    fleet.verify(job, WARM_UP_CLUSTER).await
}

/// Runs the functions, in new processes, until all queues are empty.
async fn run_events(fleet: &Fleet, events: &[Event]) -> Result<Report> {
    let report = fleet.world.run(events, None).await?;
    ensure!(report.failures.is_empty(), "{}", report.failures.join("\n"));
    Ok(report)
}

/// Awaits every run before returning an error, so that no process is left running.
async fn try_join_runs(runs: impl Iterator<Item = impl Future<Output = Result<()>>>) -> Result<()> {
    join_all(runs).await.into_iter().collect()
}
