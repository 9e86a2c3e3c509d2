//! Value parsers that several commands share.

use addonkeeper_core::arn::is_account_id;
use jiff::SignedDuration;

/// Parses a duration such as `90s`, `45m` or `2h`, of at most a year.
pub fn parse_duration(text: &str) -> Result<SignedDuration, String> {
    let parsed = text
        .parse::<jiff::Span>()
        .and_then(|span| span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()));
    let allowed = SignedDuration::ZERO..=SignedDuration::from_hours(365 * 24);
    parsed
        .ok()
        .filter(|duration| allowed.contains(duration))
        .ok_or_else(|| "expected a length of time with its unit, such as 90s, 45m or 2h".into())
}

pub fn parse_account_id(text: &str) -> Result<String, &'static str> {
    is_account_id(text).then(|| text.into()).ok_or("expected a twelve-digit account id")
}
