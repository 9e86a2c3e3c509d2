//! The sandbox's time, and the timers that run on it.

use std::{
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering},
    },
    task::{Context, Poll},
    time::{Duration, Instant, SystemTime},
};

use aws_smithy_async::{
    rt::sleep::{AsyncSleep, Sleep},
    time::TimeSource,
};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::{Deserialize, Deserializer};
use tokio::sync::oneshot;

use crate::timer_queue::{TimerKey, TimerQueue};

/// A clock that can jump forward. Clones share it.
#[derive(Debug, Clone)]
pub struct Clock {
    start: Timestamp,
    running_since: Option<Instant>,
    jumped_millis: Arc<AtomicI64>,
    /// Dropping a sender completes its [`VirtualSleep`].
    timers: Arc<Mutex<TimerQueue<oneshot::Sender<()>>>>,
}

impl Clock {
    /// A Monday morning, so that scenarios about windows can count days from it.
    pub const DEFAULT_START: Timestamp = Timestamp::constant(1_799_053_200, 0);

    /// A clock that advances only by [`Clock::jump_to`].
    pub fn new_virtual(start: Timestamp) -> Self {
        Self { start, running_since: None, jumped_millis: Arc::default(), timers: Arc::default() }
    }

    /// Follows the system clock, for programs that cannot be given a `Clock`.
    pub fn running() -> Self {
        Self { running_since: Some(Instant::now()), ..Self::new_virtual(Timestamp::now()) }
    }

    pub fn is_running(&self) -> bool {
        self.running_since.is_some()
    }

    pub fn start(&self) -> Timestamp {
        self.start
    }

    pub fn now(&self) -> Timestamp {
        let jumped = SignedDuration::from_millis(self.jumped_millis.load(Ordering::SeqCst));
        self.start + jumped + self.running_since.map(|since| since.elapsed()).unwrap_or_default()
    }

    /// Fires the timers that are then due. The clock does not move if `time` has passed.
    pub fn jump_to(&self, time: Timestamp) {
        let gap = time.duration_since(self.now());
        if gap.is_positive() {
            let millis = (gap.as_nanos() as u128).div_ceil(1_000_000) as i64;
            self.jumped_millis.fetch_add(millis, Ordering::SeqCst);
        }
        while self.timers.lock().take_due(self.now()).is_some() {}
    }

    /// The deadline of the earliest pending timer.
    pub fn get_next_deadline(&self) -> Option<Timestamp> {
        self.timers.lock().next_due()
    }
}

/// Only [`Clock::jump_to`] completes a sleep of nonzero duration.
impl AsyncSleep for Clock {
    fn sleep(&self, duration: Duration) -> Sleep {
        if duration.is_zero() {
            return Sleep::new(std::future::ready(()));
        }
        let deadline = self.now().checked_add(duration).unwrap_or(Timestamp::MAX);
        let (sender, receiver) = oneshot::channel();
        let timer_key = self.timers.lock().add(deadline, sender);
        Sleep::new(VirtualSleep { clock: self.clone(), timer_key, receiver })
    }
}

struct VirtualSleep {
    clock: Clock,
    timer_key: TimerKey,
    receiver: oneshot::Receiver<()>,
}

impl Future for VirtualSleep {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<()> {
        Pin::new(&mut self.receiver).poll(context).map(drop)
    }
}

/// A cancelled timeout must not count as pending work.
impl Drop for VirtualSleep {
    fn drop(&mut self) {
        self.clock.timers.lock().remove(self.timer_key);
    }
}

impl Default for Clock {
    fn default() -> Self {
        Self::new_virtual(Self::DEFAULT_START)
    }
}

impl TimeSource for Clock {
    fn now(&self) -> SystemTime {
        Clock::now(self).into()
    }
}

/// Deserializes a duration. The bounds keep every sum of a timestamp and a duration in range.
pub fn deserialize_duration<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<SignedDuration, D::Error> {
    check_bounds(SignedDuration::deserialize(input)?)
}

pub fn deserialize_optional_duration<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<Option<SignedDuration>, D::Error> {
    deserialize_duration(input).map(Some)
}

pub(crate) fn deserialize_duration_range<'de, D: Deserializer<'de>>(
    input: D,
) -> Result<[SignedDuration; 2], D::Error> {
    let [min, max] = Deserialize::deserialize(input)?;
    Ok([check_bounds(min)?, check_bounds(max)?])
}

fn check_bounds<E: serde::de::Error>(duration: SignedDuration) -> Result<SignedDuration, E> {
    match (SignedDuration::ZERO..=SignedDuration::from_hours(87_600)).contains(&duration) {
        true => Ok(duration),
        false => Err(E::custom(format!("{duration:#} is not from 0s to 10 years"))),
    }
}

/// The timestamp format of AWS's JSON protocols.
pub(crate) fn to_epoch_seconds(time: Timestamp) -> f64 {
    time.as_millisecond() as f64 / 1000.0
}

pub(crate) fn format_whole_seconds(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

pub(crate) const fn seconds(count: i64) -> SignedDuration {
    SignedDuration::from_secs(count)
}
