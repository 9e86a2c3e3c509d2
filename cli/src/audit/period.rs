//! Parses date arguments. A date without an offset is in UTC.

use std::str::FromStr;

use jiff::{
    Span, Timestamp, ToSpan,
    civil::{Date, DateTime},
    tz::Offset,
};

/// A year, a month, a day or an instant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period {
    pub start: Timestamp,
    /// Exclusive.
    pub end: Timestamp,
}

impl Period {
    fn from_start(start: DateTime, length: Span) -> Option<Self> {
        let utc = |time| Offset::UTC.to_timestamp(time).ok();
        Some(Self { start: utc(start)?, end: utc(start.checked_add(length).ok()?)? })
    }

    fn parse(text: &str, now: Timestamp) -> Option<Self> {
        let parse_date = |padding: &str, length| {
            Self::from_start(
                Date::strptime("%Y-%m-%d", format!("{text}{padding}")).ok()?.into(),
                length,
            )
        };
        // Records are printed with second precision, so a time copied from one must include it.
        let instant_period = |time: Timestamp| {
            let length = if time.subsec_nanosecond() == 0 { 1.second() } else { 1.millisecond() };
            Self::from_start(Offset::UTC.to_datetime(time), length)
        };
        let before_now = |span: Span| {
            instant_period(now.in_tz("UTC").ok()?.checked_sub(span.abs()).ok()?.timestamp())
        };
        let period = match text.contains(':') {
            true => instant_period(text.parse().or_else(|_| format!("{text}Z").parse()).ok()?),
            false => (parse_date("", 1.day()).or_else(|| parse_date("-01", 1.month())))
                .or_else(|| parse_date("-01-01", 1.year()))
                .or_else(|| before_now(text.parse().ok()?)),
        };
        // Rejects `7` (a typo of `7d`) and `27-03` (a typo of `2027-03`).
        period.filter(|period| period.start >= Timestamp::UNIX_EPOCH)
    }
}

impl FromStr for Period {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text.trim(), Timestamp::now()).ok_or(
            "expected a month or a day in UTC (2027-03, 2027-03-14), a time (2027-03-14T09:30:00+01:00) or a time ago (7d, 12h)",
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(text: &str) -> Option<String> {
        let period = Period::parse(text, "2027-03-14T12:00:00Z".parse().unwrap())?;
        Some(format!("{} {}", period.start, period.end))
    }

    #[test]
    fn date_parses_to_its_whole_year_month_or_day() {
        for (text, expected) in [
            ("2027", "2027-01-01T00:00:00Z 2028-01-01T00:00:00Z"),
            ("2027-12", "2027-12-01T00:00:00Z 2028-01-01T00:00:00Z"),
            ("2028-2-29", "2028-02-29T00:00:00Z 2028-03-01T00:00:00Z"),
            ("2027-03-14T09:30:00+01:00", "2027-03-14T08:30:00Z 2027-03-14T08:30:01Z"),
            ("2027-03-14 09:30", "2027-03-14T09:30:00Z 2027-03-14T09:30:01Z"),
            ("7d", "2027-03-07T12:00:00Z 2027-03-07T12:00:01Z"),
            ("1 month ago", "2027-02-14T12:00:00Z 2027-02-14T12:00:01Z"),
        ] {
            assert_eq!(parse(text).as_deref(), Some(expected), "{text}");
        }
    }

    #[test]
    fn invalid_or_ambiguous_dates_are_rejected() {
        for text in ["", "7", "27-03", "2027-13", "2027-02-30", "03/04/2027", "9999", "99999y"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }
}
