//! The `windows` field.

use std::sync::LazyLock;

use jiff::tz::{TimeZone, TimeZoneDatabase};
use strum::VariantArray;

use super::{
    reader::Reader,
    values::{self, new_problem},
};
use crate::policy::{
    fields::WindowKey,
    limits,
    problem::Problem,
    spelling,
    tree::Node,
    windows::{Day, MINUTES_PER_DAY, Window, Windows},
};

/// The bundled time zone database, so that the CLI and the stack evaluate windows identically.
static ZONES: LazyLock<TimeZoneDatabase> = LazyLock::new(TimeZoneDatabase::bundled);

/// A hyphen, or the en dash that word processors substitute for it.
const DASHES: [char; 2] = ['-', '–'];

pub(super) fn read_windows(reader: &mut Reader, node: &Node) -> Option<Windows> {
    if node.text().is_some() {
        return reader.read_scalar(node, |text| match spelling::normalize(text).as_str() {
                "any" | "anytime" | "always" => Ok(Windows::default()),
                _ => Err(new_problem(
                    "not a window",
                    "write `any`, or a map such as {days: mon-thu, hours: \"22:00-04:00\", timeZone: Europe/Berlin}",
                )),
            });
    }
    if values::list_members(node).count() > limits::WINDOWS {
        reader.add_problem(
            node.at,
            new_problem(format!("more than {} windows", limits::WINDOWS), "combine some"),
        );
        return None;
    }
    let windows: Vec<_> =
        values::list_members(node).filter_map(|node| read_window(reader, node)).collect();
    (!windows.is_empty()).then(|| Windows::new(windows))
}

fn read_window(reader: &mut Reader, node: &Node) -> Option<Window> {
    let mut days = Day::VARIANTS.to_vec();
    let mut hours = Some((0, MINUTES_PER_DAY));
    let mut zone = None;
    reader.fields(node, WindowKey::ALL, |reader, key, node| match key {
        _ if node.is_blank() => {}
        WindowKey::Days => {
            let previous_count = reader.problems.len();
            days = reader.read_list(node, parse_day_range).concat();
            if days.is_empty() && reader.problems.len() == previous_count {
                reader.add_problem(
                    node.at,
                    new_problem(
                        "a window with no days can never open",
                        "name a day, or leave `days` out for every day",
                    ),
                );
            }
        }
        WindowKey::Hours => hours = reader.read_scalar(node, parse_hour_range),
        WindowKey::TimeZone => zone = Some(reader.read_scalar(node, parse_time_zone)),
    });
    if zone.is_none() && node.entries().is_some() {
        reader.add_problem(
            node.at,
            new_problem(
                "a window needs a time zone",
                "add one, such as `timeZone: Europe/Berlin` or `timeZone: UTC`",
            ),
        );
    }
    let (opens, closes) = hours?;
    Some(Window { days: days.into_iter().collect(), opens, closes, zone: zone?? })
}

fn parse_day_range(text: &str) -> Result<Vec<Day>, Problem> {
    const NAMES: [&str; 7] =
        ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
    let index = |text: &str| {
        let input = spelling::normalize(text);
        let found = NAMES.iter().position(|name| input.len() >= 3 && name.starts_with(&input));
        found.ok_or_else(|| new_problem("unknown day", spelling::suggest_fix(text, &NAMES)))
    };
    let (first, last) = match (spelling::normalize(text).as_str(), text.split_once(DASHES)) {
        ("daily" | "everyday" | "*", _) => (0, 6),
        ("weekdays", _) => (0, 4),
        ("weekend" | "weekends", _) => (5, 6),
        (_, Some((first, last))) => (index(first)?, index(last)?),
        (_, None) => index(text).map(|day| (day, day))?,
    };
    Ok(Day::VARIANTS.iter().cycle().skip(first).take((last + 7 - first) % 7 + 1).copied().collect())
}

fn parse_hour_range(text: &str) -> Result<(i32, i32), Problem> {
    let minutes = |clock: &str| {
        let (hour, minute) =
            clock.trim().split_once(':').filter(|(_, minute)| minute.len() == 2)?;
        let (hour, minute) = (hour.parse::<u8>().ok()?, minute.parse::<u8>().ok()?);
        Some(i32::from(hour) * 60 + i32::from(minute))
            .filter(|sum| minute < 60 && *sum <= MINUTES_PER_DAY)
    };
    match text.split_once(DASHES).and_then(|(opens, closes)| minutes(opens).zip(minutes(closes))) {
        None | Some((MINUTES_PER_DAY, _)) => {
            Err(new_problem("not a range of hours", "use the 24-hour clock, as in \"22:00-04:00\""))
        }
        Some((opens, closes)) if opens == closes => Err(new_problem(
            "a window that ends as it starts can never open",
            "give it a length, or leave `hours` out for the whole day",
        )),
        Some((opens, 0)) => Ok((opens, MINUTES_PER_DAY)),
        Some(range) => Ok(range),
    }
}

fn parse_time_zone(text: &str) -> Result<TimeZone, Problem> {
    let name = text.replace(' ', "_");
    // `EST` is in the database, but has no daylight saving time, which is rarely intended.
    let is_geographic = name.contains('/') || name.eq_ignore_ascii_case("utc");
    let zone = ZONES.get(&name).ok().filter(|zone| is_geographic && zone.iana_name().is_some());
    zone.ok_or_else(|| {
        let list_zone_names =
            || ZONES.available().map(|name| name.to_string()).filter(|name| name.contains('/'));
        let city = list_zone_names().find(|zone_name| {
            zone_name.rsplit('/').next().is_some_and(|city| spelling::is_same_word(city, text))
        });
        let fix = match city
            .filter(|city| !city.starts_with("Etc/"))
            .or_else(|| spelling::find_nearest(text, list_zone_names(), 2))
        {
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => "use an IANA name such as America/New_York, or UTC".into(),
        };
        new_problem("unknown time zone", fix)
    })
}
