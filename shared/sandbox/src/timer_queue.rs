//! A queue ordered by due time.

use std::collections::BTreeMap;

use jiff::Timestamp;

/// An entry's key: its due time, then its insertion order.
pub(crate) type TimerKey = (Timestamp, u64);

#[derive(Debug)]
pub(crate) struct TimerQueue<T> {
    entries: BTreeMap<TimerKey, T>,
    added: u64,
}

impl<T> Default for TimerQueue<T> {
    fn default() -> Self {
        Self { entries: BTreeMap::new(), added: 0 }
    }
}

impl<T> TimerQueue<T> {
    pub fn add(&mut self, due: Timestamp, entry: T) -> TimerKey {
        self.added += 1;
        self.entries.insert((due, self.added), entry);
        (due, self.added)
    }

    pub fn next_due(&self) -> Option<Timestamp> {
        self.entries.first_key_value().map(|((due, _), _)| *due)
    }

    pub fn take_due(&mut self, now: Timestamp) -> Option<(Timestamp, T)> {
        let first = self.entries.first_entry().filter(|first| first.key().0 <= now)?;
        Some((first.key().0, first.remove()))
    }

    pub fn remove(&mut self, timer_key: TimerKey) -> Option<T> {
        self.entries.remove(&timer_key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (Timestamp, &T)> {
        self.entries.iter().map(|((due, _), entry)| (*due, entry))
    }
}
