//! Maintenance windows, which restrict when steps may start.
//!
//! A window is open whenever the local time of its zone is inside it. An hour that daylight saving
//! time skips is never open, and a repeated hour is open both times.

use std::collections::BTreeSet;

use jiff::{Timestamp, ToSpan, civil::Time, tz::TimeZone};
use serde_json::{Value, json};

pub(super) const MINUTES_PER_DAY: i32 = 24 * 60;

/// An empty list is always open.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Windows(Vec<Window>);

#[derive(Debug, Clone, PartialEq)]
pub(super) struct Window {
    /// The days on which it opens. Never empty.
    pub days: BTreeSet<Day>,
    /// Minutes after midnight. It closes on the next day if `closes` is the smaller.
    pub opens: i32,
    pub closes: i32,
    pub zone: TimeZone,
}

#[derive(
    Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::VariantArray,
)]
#[strum(serialize_all = "lowercase")]
pub(super) enum Day {
    Mon,
    Tue,
    Wed,
    Thu,
    Fri,
    Sat,
    Sun,
}

impl Windows {
    pub(super) fn new(mut windows: Vec<Window>) -> Self {
        windows.sort_by_cached_key(|window| window.to_json().to_string());
        windows.dedup();
        Self(windows)
    }

    /// `None` while a window is open; otherwise when the next one opens.
    pub fn get_next_opening(&self, now: Timestamp) -> Option<Timestamp> {
        let next = |window: &Window| window.next_open(now).unwrap_or(Timestamp::MAX);
        self.0.iter().map(next).min().filter(|opens| *opens > now)
    }

    pub(super) fn to_json(&self) -> Value {
        if self.0.is_empty() { "any".into() } else { self.0.iter().map(Window::to_json).collect() }
    }
}

impl Window {
    fn is_open(&self, at: Timestamp) -> bool {
        let clock = self.zone.to_datetime(at);
        let minute = i32::from(clock.hour()) * 60 + i32::from(clock.minute());
        let today = clock.weekday();
        let opened = if minute >= self.opens { today } else { today.previous() };
        let since_opening = (minute - self.opens).rem_euclid(MINUTES_PER_DAY);
        let length = (self.closes - self.opens - 1).rem_euclid(MINUTES_PER_DAY) + 1;
        since_opening < length
            && self.days.iter().any(|day| *day as i8 == opened.to_monday_zero_offset())
    }

    /// The first open instant from `now` on. `None` only at the end of the calendar.
    fn next_open(&self, now: Timestamp) -> Option<Timestamp> {
        // More than two weeks, since a DST transition can skip one week's opening.
        let dates = self.zone.to_datetime(now).date().series(1.day()).take(16);
        let opens = Time::midnight().wrapping_add(self.opens.minutes());
        // A window opens only when the local time reaches `opens`, possibly twice, or at a
        // transition.
        let openings = dates.flat_map(|date| {
            let opening = || self.zone.to_ambiguous_timestamp(date.to_datetime(opens));
            [opening().earlier(), opening().later()]
        });
        let jumps = self.zone.following(now).take(2).map(|jump| jump.timestamp());
        let candidates = openings.flatten().chain(jumps).chain([now]);
        candidates.filter(|at| *at >= now && self.is_open(*at)).min()
    }

    fn to_json(&self) -> Value {
        let clock = |minutes: i32| format!("{:02}:{:02}", minutes / 60, minutes % 60);
        json!({
            "days": self.days.iter().map(Day::to_string).collect::<Value>(),
            "hours": format!("{}-{}", clock(self.opens), clock(self.closes)),
            "timeZone": self.zone.iana_name(),
        })
    }
}
