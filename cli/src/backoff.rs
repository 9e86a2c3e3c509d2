//! The poll interval while waiting for one response per cluster from the stack.

use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

/// Progress is updated at least this often.
const MAX_INTERVAL: Duration = Duration::from_secs(30);

/// Each poll reads the responses of the whole fleet. A fixed interval would make the total cost
/// quadratic in the fleet size, so the interval follows the estimated remaining time.
pub struct PollBackoff {
    min_interval: Duration,
    timeout: SignedDuration,
    /// The time of the last poll at which the pending count changed, and that count.
    last_progress: Option<(Timestamp, usize)>,
}

impl PollBackoff {
    pub fn new(min_interval: Duration, timeout: SignedDuration) -> Self {
        Self { min_interval, timeout, last_progress: None }
    }

    /// The delay before the next poll. `None` if `pending_count` is 0, or has not changed for
    /// `timeout`.
    pub fn next_delay(&mut self, now: Timestamp, pending_count: usize) -> Option<Duration> {
        let (progress_time, previous_count) =
            *self.last_progress.get_or_insert((now, pending_count));
        let elapsed = now.duration_since(progress_time);
        if pending_count == 0 || (pending_count == previous_count && elapsed >= self.timeout) {
            return None;
        }
        let delay = if pending_count == previous_count {
            (elapsed / 2).min(self.timeout - elapsed).unsigned_abs()
        } else {
            self.last_progress = Some((now, pending_count));
            // The first responses can be slow, so the estimate is capped.
            let remaining_ratio =
                pending_count as f64 / previous_count.abs_diff(pending_count) as f64;
            elapsed.unsigned_abs().mul_f64((remaining_ratio / 2.0).min(2.0))
        };
        Some(delay.clamp(self.min_interval, MAX_INTERVAL))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Returns the poll count and the elapsed seconds. `get_pending_count` takes the elapsed
    /// seconds.
    fn simulate_polling(get_pending_count: impl Fn(f64) -> f64) -> (usize, f64) {
        let mut backoff = PollBackoff::new(Duration::from_secs(2), SignedDuration::from_mins(3));
        let (mut poll_count, mut elapsed) = (1, Duration::ZERO);
        while let Some(delay) = backoff.next_delay(
            Timestamp::UNIX_EPOCH + elapsed,
            get_pending_count(elapsed.as_secs_f64()) as usize,
        ) {
            (poll_count, elapsed) = (poll_count + 1, elapsed + delay);
        }
        (poll_count, elapsed.as_secs_f64())
    }

    #[test]
    fn large_fleet_needs_few_polls_and_completion_is_detected_promptly() {
        let (poll_count, seconds) = simulate_polling(|second| 5000.0 - 20.0 * second);
        assert!(
            poll_count < 20 && (250.0..253.0).contains(&seconds),
            "{poll_count} in {seconds} s"
        );
    }

    #[test]
    fn polling_stops_after_the_timeout_without_progress() {
        let (_, seconds) = simulate_polling(|second| if second < 1.0 { 9.0 } else { 3.0 });
        assert!((182.0..185.0).contains(&seconds), "{seconds} s");
    }
}
