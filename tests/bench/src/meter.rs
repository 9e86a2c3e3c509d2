//! Measures each invocation of the compiled functions in the sandbox's Lambda runtime.

use std::{
    collections::HashMap,
    process::{Command, Stdio},
    sync::Arc,
    time::Duration,
};

use addonkeeper_sandbox::Function;
use addonkeeper_scenario::{InvocationStats, Options};
use anyhow::Result;
use parking_lot::Mutex;

use crate::{
    Binaries,
    measure::{self, Usage},
};

/// One invocation. The first of an instance includes the start of its process.
#[derive(Debug, Clone)]
pub struct InvocationSample {
    pub function: Function,
    pub is_cold: bool,
    pub duration: Duration,
    /// The CPU time since the instance's last sample, and the instance's peak memory.
    pub usage: Usage,
}

/// Lambda rounds each invocation up to a millisecond.
pub fn round_to_billed(duration: Duration) -> Duration {
    Duration::from_millis(duration.as_nanos().div_ceil(1_000_000) as u64)
}

#[derive(Clone, Default)]
pub struct Meter(Arc<Mutex<Log>>);

#[derive(Default)]
struct Log {
    samples: Vec<Result<InvocationSample>>,
    cpu_by_process: HashMap<u32, Duration>,
}

impl Meter {
    /// Options for a [`addonkeeper_scenario::World`] that runs the compiled functions.
    pub fn options(&self, binaries: &Binaries) -> Options {
        let (directory, log) = (binaries.functions.clone(), self.0.clone());
        Options {
            programs: Some(Arc::new(move |function| {
                let mut command = Command::new(directory.join(function.name()));
                command.stdout(Stdio::null());
                command
            })),
            on_reply: Some(Arc::new(move |invoked| log.lock().add(invoked))),
            ..Options::default()
        }
    }

    /// The samples since the last call, in completion order.
    pub fn take(&self) -> Result<Vec<InvocationSample>> {
        std::mem::take(&mut self.0.lock().samples).into_iter().collect()
    }
}

impl Log {
    fn add(
        &mut self,
        InvocationStats { function, process_id, is_cold, duration }: InvocationStats,
    ) {
        let sample = measure::read_process_usage(process_id).map(|mut usage| {
            let counted = self.cpu_by_process.entry(process_id).or_default();
            let before = if is_cold { Duration::ZERO } else { *counted };
            *counted = usage.cpu.max(before);
            usage.cpu = *counted - before;
            InvocationSample { function, is_cold, duration, usage }
        });
        self.samples.push(sample);
    }
}
