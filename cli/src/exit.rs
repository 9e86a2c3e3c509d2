//! Exit codes and input errors.

use std::process::ExitCode;

use addonkeeper_core::outcome::{AddonResult, Outcome, Status};

/// Ordered by increasing severity, so that the maximum of several is the exit code.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done,
    Waiting,
    Blocked,
    Failed,
    BadInput,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(match exit {
            Exit::Done => 0,
            Exit::Failed => 1,
            Exit::BadInput => 2,
            Exit::Blocked => 3,
            Exit::Waiting => 4,
        })
    }
}

impl From<&Outcome> for Exit {
    fn from(outcome: &Outcome) -> Self {
        match outcome.status {
            Status::Previewed
                if outcome.addons.iter().any(|addon| addon.result == AddonResult::Blocked) =>
            {
                Self::Blocked
            }
            Status::Succeeded | Status::Previewed => Self::Done,
            Status::Failed | Status::Superseded => Self::Failed,
            Status::Blocked => Self::Blocked,
            Status::Waiting => Self::Waiting,
        }
    }
}

/// Invalid input, with one message per error.
#[derive(Debug)]
pub struct InputErrors(pub Vec<String>);

impl std::fmt::Display for InputErrors {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0.join("; "))
    }
}

impl std::error::Error for InputErrors {}

pub fn bad_input(message: impl ToString) -> anyhow::Error {
    InputErrors(vec![message.to_string()]).into()
}
