//! Runs a scenario: executes its events, invokes the functions and advances the clock until idle.

use std::{collections::BTreeMap, time::Duration};

use addonkeeper_sandbox::{Function, Invocation};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use tokio::{
    runtime::{Handle, RuntimeFlavor},
    task::coop::unconstrained,
};

use crate::{
    Action, ClockMode, Entry, EntryKind, Error, Event, Options, Report, Scenario, World,
    actions::ActionResult,
    scheduler::{Progress, Scheduler, drain_run_queue},
    worker::Worker,
};

/// A run without `runFor` must be quiescent this long after its last event.
const QUIESCENCE_TIMEOUT: SignedDuration = SignedDuration::from_hours(48);
/// More invocations than this for each cluster, with no jump of the clock, are a loop.
const LOOP_LIMIT: usize = 500;
/// An event that EKS rejects with 409 is retried after this delay.
const RETRY_DELAY: SignedDuration = SignedDuration::from_secs(60);

/// Sets up `scenario` and runs it.
pub async fn run_scenario(scenario: &Scenario, options: Options) -> Result<Report, Error> {
    World::new(scenario, options).await?.run_scenario().await
}

/// The results that the runner records and the sandbox does not.
#[derive(Default)]
pub(crate) struct RunLog {
    pub timeline: Vec<Entry>,
    pub invocations: BTreeMap<Function, usize>,
    pub failures: Vec<String>,
    pub is_quiescent: bool,
}

struct ScenarioRunner<'a> {
    world: &'a World,
    /// By time, then by the order in the file. Each has the ARN of its cluster, if it has one.
    pending_events: BTreeMap<(Timestamp, usize), (Action, Option<&'a str>)>,
    idle: Vec<Worker>,
    running: Scheduler<(Worker, Invocation, Result<Value, String>)>,
    invocations_since_jump: usize,
    run_log: RunLog,
}

impl World {
    /// Runs the scenario's events, and checks its expectations and the invariants.
    pub async fn run_scenario(&self) -> Result<Report, Error> {
        let scenario = &self.scenario;
        let mut events = scenario.events.clone();
        match (scenario.sweep_every, scenario.run_for) {
            (None, _) => {}
            (Some(every), Some(end)) if every >= RETRY_DELAY => {
                let times =
                    (0..).map_while(|count| every.checked_mul(count)).take_while(|at| *at < end);
                events.extend(times.map(|at| Event::new(at, Action::Sweep {})));
            }
            _ => {
                return Err(Error::Invalid(
                    "`sweepEvery` is at least 1m, and needs `runFor`".into(),
                ));
            }
        }
        let run_log = self.run_events(&events, scenario.run_for).await?;
        let mut report = Report::build(self, run_log)?;
        report.problems = self.check(&report).await?;
        Ok(report)
    }

    /// Executes more events, timed from now, and runs the functions until quiescence or until
    /// `run_for` has passed. The report covers all that the sandbox has seen, and checks nothing.
    pub async fn run(
        &self,
        events: &[Event],
        run_for: Option<SignedDuration>,
    ) -> Result<Report, Error> {
        Report::build(self, self.run_events(events, run_for).await?)
    }

    async fn run_events(
        &self,
        events: &[Event],
        run_for: Option<SignedDuration>,
    ) -> Result<RunLog, Error> {
        if self.options.is_deterministic()
            && Handle::current().runtime_flavor() != RuntimeFlavor::CurrentThread
        {
            return Err(Error::engine(
                "virtual time needs a current-thread runtime; set `loopback`",
            ));
        }
        let start = self.sandbox.clock().now();
        let mut pending_events = BTreeMap::new();
        for event in events {
            let clusters = match event.action.is_per_cluster() {
                true => self
                    .find_cluster_arns(event.cluster.as_deref().unwrap_or("*"))
                    .map(Some)
                    .collect(),
                false => vec![None],
            };
            for cluster in clusters {
                pending_events.insert(
                    (start + event.at, pending_events.len()),
                    (event.action.clone(), cluster),
                );
            }
        }
        let last = pending_events.last_key_value().map_or(start, |((time, _), _)| *time);
        let end = run_for.map_or(last + QUIESCENCE_TIMEOUT, |run_for| start + run_for);
        let (idle, run_log) = Default::default();
        let running = Scheduler::new(self.random.fork());
        let mut runner = ScenarioRunner {
            world: self,
            pending_events,
            idle,
            running,
            invocations_since_jump: 0,
            run_log,
        };
        // Tokio's cooperative budget defers wakeups, so a runnable task would count as blocked.
        unconstrained(Box::pin(runner.run_until(end))).await?;
        Ok(runner.run_log)
    }
}

impl ScenarioRunner<'_> {
    /// Invocations that are running at `end` finish, but no event or invocation starts after it.
    async fn run_until(&mut self, end: Timestamp) -> Result<(), Error> {
        let (sandbox, options) = (&self.world.sandbox, &self.world.options);
        let clock = sandbox.clock();
        loop {
            let changed = sandbox.changed();
            if clock.is_running() {
                sandbox.advance_to(clock.now()).await?;
            }
            let is_past_end = !clock.is_running() && clock.now() > end;
            if !is_past_end {
                self.execute_due_events().await?;
                self.start_invocations().await?;
            }
            match self.running.poll_next_task().await {
                Progress::Finished(result) => {
                    self.finish(result);
                    continue;
                }
                Progress::Polled => continue,
                Progress::Blocked => {}
            }

            let next_event_time = self.pending_events.first_key_value().map(|((time, _), _)| *time);
            let next = sandbox.next_due().await.into_iter().chain(next_event_time).min();
            if self.running.is_empty() {
                self.run_log.is_quiescent = next.is_none();
                match next.filter(|next| *next <= end && !is_past_end) {
                    Some(_) if options.clock_mode == ClockMode::RealTime => {
                        self.reset_loop_count(next)
                    }
                    Some(next) => {
                        self.advance_to(next).await?;
                        continue;
                    }
                    None => return Ok(()),
                }
            } else if options.is_deterministic() {
                // An invocation that may not start must not keep the clock from advancing.
                let deadline = clock.get_next_deadline();
                let next = match (is_past_end, options.serial_invocations) {
                    (true, _) => deadline,
                    (false, true) => deadline.into_iter().chain(next_event_time).min(),
                    (false, false) => next,
                };
                let deadlock = || Error::engine("every invocation is blocked, and no timer is set");
                self.advance_to(next.ok_or_else(deadlock)?).await?;
                continue;
            }
            let wait =
                next.filter(|_| clock.is_running()).map(|next| next.duration_since(clock.now()));
            let wait = wait.map(|wait| {
                Duration::try_from(wait).unwrap_or_default() + Duration::from_millis(1)
            });
            tokio::select! {
                biased;
                () = self.running.wait_for_wakeup() => {}
                () = changed => {}
                () = tokio::time::sleep(wait.unwrap_or_default()), if wait.is_some() => {}
            }
        }
    }

    async fn advance_to(&mut self, time: Timestamp) -> Result<(), Error> {
        self.reset_loop_count(Some(time));
        self.world.sandbox.advance_to(time).await?;
        // Delayed requests that are now due take effect.
        drain_run_queue().await;
        Ok(())
    }

    fn reset_loop_count(&mut self, next_due: Option<Timestamp>) {
        if next_due > Some(self.world.sandbox.clock().now()) {
            self.invocations_since_jump = 0;
        }
    }

    async fn execute_due_events(&mut self) -> Result<(), Error> {
        let now = self.world.sandbox.clock().now();
        while let Some(due) = self.pending_events.first_entry().filter(|first| first.key().0 <= now)
        {
            let ((_, order), (action, cluster)) = due.remove_entry();
            match self.world.execute_action(&action, cluster).await? {
                ActionResult::Executed(text) => {
                    self.run_log.timeline.push(Entry::new(now, EntryKind::Event, cluster, text))
                }
                ActionResult::Busy => {
                    drop(self.pending_events.insert((now + RETRY_DELAY, order), (action, cluster)))
                }
            }
        }
        Ok(())
    }

    async fn start_invocations(&mut self) -> Result<(), Error> {
        while (self.running.is_empty() || !self.world.options.serial_invocations)
            && let Some(invocation) = self.world.sandbox.next_invocation()
        {
            let function = invocation.function;
            self.invocations_since_jump += 1;
            if self.invocations_since_jump > LOOP_LIMIT * (self.world.clusters.len() + 1) {
                return Err(Error::engine(format!(
                    "{function} loops without waiting: {}",
                    invocation.payload
                )));
            }
            *self.run_log.invocations.entry(function).or_default() += 1;
            let mut worker = match self.idle.iter().rposition(|worker| worker.function == function)
            {
                Some(index) => self.idle.remove(index),
                None => Worker::start(self.world, function).await?,
            };
            self.running.spawn(async move {
                let reply = worker.invoke(&invocation.payload).await;
                (worker, invocation, reply)
            });
        }
        Ok(())
    }

    fn finish(&mut self, (worker, invocation, reply): (Worker, Invocation, Result<Value, String>)) {
        self.world.sandbox.finish(invocation, reply.as_ref().ok());
        match reply {
            Ok(_) => self.idle.push(worker),
            Err(cause) => {
                let (now, text) = (
                    self.world.sandbox.clock().now(),
                    format!("{} failed: {cause}", worker.function),
                );
                self.run_log.timeline.push(Entry::new(now, EntryKind::Failure, None, text.clone()));
                self.run_log.failures.push(text);
            }
        }
    }
}
