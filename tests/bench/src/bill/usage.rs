//! The usage that AWS would meter for one unit of the functions' work.

use addonkeeper_sandbox::Function;
use anyhow::Result;

use super::dynamodb_meter::DynamoDbMeter;
use crate::{
    meter::{self, InvocationSample},
    wide::{Environment, WorkResult},
};

const MEMORY_MB: f64 = 128.0;
pub const MEMORY_GB: f64 = MEMORY_MB / 1024.0;

/// Lambda gives a whole core at 1,769 MB, and a share of one below that.
const CPU_SLOWDOWN: f64 = 1769.0 / MEMORY_MB;

/// Lambda's own START, END and REPORT lines, roughly.
const PLATFORM_LOG_BYTES: f64 = 350.0;

macro_rules! amounts {
    ($($(#[$doc:meta])* $name:ident,)+) => {
        #[derive(Debug, Clone, Copy, Default)]
        pub struct MeteredUsage {
            $($(#[$doc])* pub $name: f64,)+
        }

        impl MeteredUsage {
            pub fn scale(&self, factor: f64) -> Self {
                Self { $($name: self.$name * factor,)+ }
            }

            pub fn add_usage(&self, other: &Self) -> Self {
                Self { $($name: self.$name + other.$name,)+ }
            }
        }
    };
}

amounts! {
    /// DynamoDB's units, those of the indexes included.
    writes,
    reads,
    /// The write units of the index `by-time`, which has one partition key for a year.
    by_time_writes,
    /// Requests to the fleet's one item.
    fleet_reads,
    fleet_commits,
    audit_bytes,
    index_bytes,
    /// The size of the state table afterwards.
    state_bytes,
    sqs,
    invocations,
    seconds,
    /// The share of `seconds` spent in `reconcile`.
    reconcile_seconds,
    events,
    log_bytes,
    eks,
}

/// The billed time of one function. A cold start counts as a warm invocation, because a real fleet
/// amortizes a few of them over all its clusters.
fn sum_billed_seconds(samples: &[InvocationSample], function: Function) -> f64 {
    let all: Vec<_> = samples.iter().filter(|sample| sample.function == function).collect();
    let warm: Vec<_> = all.iter().copied().filter(|sample| !sample.is_cold).collect();
    let measured = if warm.is_empty() { &all } else { &warm };
    let scaled = measured.iter().map(|sample| {
        meter::round_to_billed(sample.duration + sample.usage.cpu.mul_f64(CPU_SLOWDOWN - 1.0))
            .as_secs_f64()
    });
    scaled.sum::<f64>() * all.len() as f64 / measured.len().max(1) as f64
}

impl MeteredUsage {
    pub fn measure(environment: &Environment, work_result: &WorkResult) -> Result<Self> {
        let mut dynamodb_meter = DynamoDbMeter::new(&environment.world.sandbox);
        let mut used = Self::default();
        for (index, call) in work_result.report.calls.iter().enumerate() {
            let charged = dynamodb_meter.replay(call)?;
            if index >= work_result.first_call && call.function.is_some() {
                used = used.add_usage(&charged);
            }
        }
        let calls =
            |service| work_result.calls().filter(|call| call.service == service).count() as f64;
        let samples = &work_result.samples;
        let forwarded = samples.iter().filter(|read| read.function == Function::Intake).count();
        let functions = [Function::Intake, Function::Reconcile, Function::Sweep];
        Ok(Self {
            state_bytes: dynamodb_meter.state_bytes(),
            // Lambda receives and deletes each message with a request of its own.
            sqs: calls("sqs") + 2.0 * work_result.messages as f64,
            invocations: samples.len() as f64,
            seconds: functions
                .into_iter()
                .map(|function| sum_billed_seconds(samples, function))
                .sum(),
            reconcile_seconds: sum_billed_seconds(samples, Function::Reconcile),
            events: calls("events") + forwarded as f64,
            log_bytes: work_result.log_bytes as f64 + PLATFORM_LOG_BYTES * samples.len() as f64,
            eks: calls("eks"),
            ..used
        })
    }
}
