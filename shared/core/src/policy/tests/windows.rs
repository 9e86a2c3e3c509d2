//! When windows open. Berlin's clocks skip 02:00-03:00 on 28 March 2027 and repeat it on 31 October.

use jiff::{SignedDuration, Timestamp};

use super::*;

fn parse_windows(text: &str) -> Windows {
    parse_policy(&format!("{{id: PROD, windows: {text}}}")).windows
}

/// Each case is a time and when the window next opens, both in UTC in 2027. "" is open.
#[track_caller]
fn assert_opens(text: &str, cases: &[(&str, &str)]) {
    let time = |text: &str| format!("2027-{text}Z").parse::<Timestamp>().ok();
    for (now, opens) in cases {
        assert_eq!(
            parse_windows(text).get_next_opening(time(now).unwrap()),
            time(opens),
            "at {now}"
        );
    }
}

#[test]
fn hours_across_midnight_belong_to_the_day_they_start_on() {
    assert_opens(
        "{days: fri, hours: '22:00-04:00', timeZone: America/New_York}",
        &[
            ("01-08T07:00", "01-09T03:00"),
            ("01-09T02:59:59", "01-09T03:00"),
            ("01-09T03:00", ""),
            ("01-09T08:59:59", ""),
            ("01-09T09:00", "01-16T03:00"),
        ],
    );
}

#[test]
fn the_earliest_of_several_windows_is_next() {
    assert_opens(
        "[{days: sat-sun, timeZone: UTC}, {days: weekdays, hours: '23:30-00:00', timeZone: Asia/Kolkata}]",
        &[
            ("01-08T12:00", "01-08T18:00"),
            ("01-08T18:30", "01-09T00:00"),
            ("01-10T23:59", ""),
            ("01-11T00:00", "01-11T18:00"),
        ],
    );
    assert_opens("any", &[("01-01T00:00", "")]);
}

#[test]
fn a_skipped_hour_does_not_open_and_the_rest_of_the_window_does() {
    let sunday = |hours| format!("{{days: sun, hours: '{hours}', timeZone: Europe/Berlin}}");
    assert_opens(&sunday("02:00-03:00"), &[("03-21T02:00", "04-04T00:00")]);
    assert_opens(
        &sunday("02:30-04:00"),
        &[("03-27T12:00", "03-28T01:00"), ("03-28T01:59", ""), ("03-28T02:00", "04-04T00:30")],
    );
}

#[test]
fn a_repeated_hour_opens_twice() {
    assert_opens(
        "{hours: '02:15-02:45', timeZone: Europe/Berlin}",
        &[
            ("10-31T00:00", "10-31T00:15"),
            ("10-31T00:45", "10-31T01:15"),
            ("10-31T01:45", "11-01T01:15"),
        ],
    );
}

#[test]
fn closed_until_is_the_first_open_quarter_hour_around_dst_transitions() {
    let quarter = SignedDuration::from_mins(15);
    for (zone, start) in [
        ("Europe/Berlin", "2027-10-29T00:00Z"),
        ("America/Santiago", "2027-04-02T00:00Z"),
        ("America/Santiago", "2027-09-03T00:00Z"),
        ("Australia/Lord_Howe", "2027-10-01T00:00Z"),
    ] {
        for hours in ["00:00-00:30", "23:15-02:15", "02:15-03:00"] {
            let windows = parse_windows(&format!("{{hours: '{hours}', timeZone: {zone}}}"));
            let start: Timestamp = start.parse().unwrap();
            let mut next_open = None;
            for now in (0..4 * 24 * 4).rev().map(|step| start + quarter * step) {
                match windows.get_next_opening(now) {
                    None => next_open = Some(now),
                    reported => assert!(
                        next_open.is_none_or(|_| reported == next_open),
                        "{zone} {hours} {now}"
                    ),
                }
            }
            assert!(next_open.is_some());
        }
    }
}
