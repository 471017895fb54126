//! Timestamps, and the parts of timestamps and durations.

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};
use jiff::tz::TimeZone;

use super::conversions::not_a;
use super::{Function, define, function};
use crate::apiserver::cel::cost::Meter;
use crate::apiserver::cel::cost::Price;
use crate::apiserver::cel::value::Val::{self, Duration, Int, Str};
use crate::apiserver::cel::value::{Fault, Outcome, error, unknown};
use crate::apiserver::go::time::{parse_date, parse_rfc3339};

pub const SECOND: i128 = 1_000_000_000;

/// The years 1 to 9999, in seconds from 1970.
const FIRST: i64 = -62_135_596_800;
const LAST: i64 = 253_402_300_799;

/// A method of timestamps that takes an optional time zone.
macro_rules! part {
    ($name:literal, $part:expr) => {
        function(
            concat!("(timestamp) ", $name, "() int; (timestamp) ", $name, "(string) int"),
            Price::Unit,
            |args, _| part(args, $part),
        )
    };
}

pub static FUNCTIONS: &[Function] = &[
    part!("getFullYear", |time| time.year()),
    part!("getMonth", |time| i16::from(time.month()) - 1),
    part!("getDayOfYear", |time| time.day_of_year() - 1),
    part!("getDayOfMonth", |time| i16::from(time.day()) - 1),
    part!("getDate", |time| time.day().into()),
    part!("getDayOfWeek", |time| time.weekday().to_sunday_zero_offset().into()),
    part!("getHours", |time| time.hour().into()),
    part!("getMinutes", |time| time.minute().into()),
    part!("getSeconds", |time| time.second().into()),
    part!("getMilliseconds", |time| time.millisecond()),
    define!("(duration) getHours() int", Price::Unit, |meter| {
        [Duration(length)] => in_units(*length, 3_600_000_000_000, meter)
    }),
    define!("(duration) getMinutes() int", Price::Unit, |meter| {
        [Duration(length)] => in_units(*length, 60_000_000_000, meter)
    }),
    define!("(duration) getSeconds() int", Price::Unit, |meter| {
        [Duration(length)] => in_units(*length, 1_000_000_000, meter)
    }),
    define!("(duration) getMilliseconds() int", Price::Unit, |meter| {
        [Duration(length)] => in_units(*length, 1_000_000, meter)
    }),
];

#[derive(Clone, Copy, Debug)]
pub struct Timestamp {
    /// From 1970.
    pub seconds: i64,
    pub subsecond: u32,
    /// Seconds east of UTC as it was written, which only `string()` shows.
    offset: i32,
}

impl Timestamp {
    pub const EPOCH: Self = Self { seconds: 0, subsecond: 0, offset: 0 };

    fn new(nanoseconds: i128, offset: i32) -> Option<Self> {
        let seconds = nanoseconds.div_euclid(SECOND).try_into().ok()?;
        Some(Self { seconds, subsecond: nanoseconds.rem_euclid(SECOND) as u32, offset })
    }

    pub fn of_date(text: &str) -> Option<Self> {
        Self::new(parse_date(text)?, 0)
    }

    pub fn of_rfc3339(text: &str) -> Option<Self> {
        let instant = parse_rfc3339(text)?;
        let zone = text.get(text.len() - 6..).filter(|_| !text.ends_with('Z'));
        Self::new(instant, zone.and_then(fixed_offset).unwrap_or(0).try_into().ok()?)
    }

    /// A `date-time` field, which may also be empty or lack a zone.
    pub fn of_date_time(text: &str) -> Option<Self> {
        if text.is_empty() {
            return Some(Self::EPOCH);
        }
        Self::of_rfc3339(text).or_else(|| Self::of_rfc3339(&format!("{text}Z")))
    }

    pub fn nanoseconds(self) -> i128 {
        i128::from(self.seconds) * SECOND + i128::from(self.subsecond)
    }

    pub fn is_zero(self) -> bool {
        self.seconds == FIRST && self.subsecond == 0
    }

    pub fn shifted(self, nanoseconds: i128) -> Result<Self, Fault> {
        Self::new(self.nanoseconds() + nanoseconds, self.offset)
            .filter(|shifted| (FIRST..=LAST).contains(&shifted.seconds))
            .map_or_else(|| error("a timestamp is outside the years 1 to 9999"), Ok)
    }

    fn on_clock(self, offset: i64) -> Result<DateTime, Fault> {
        let elapsed = SignedDuration::new(self.seconds + offset, self.subsecond.cast_signed());
        (date(1970, 1, 1).at(0, 0, 0, 0).checked_add(elapsed))
            .or_else(|_| unknown("a date is past the year 9999"))
    }

    pub fn text(self) -> Result<String, Fault> {
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs() / 60);
        let zone = if minutes == 0 {
            "Z".to_owned()
        } else {
            format!("{sign}{:02}:{:02}", minutes / 60, minutes % 60)
        };
        Ok(format!("{}{zone}", self.on_clock(self.offset.into())?))
    }
}

fn in_units<'a>(length: i64, unit: i64, meter: &Meter) -> Val<'a> {
    Int(meter.whole(length / unit, length % unit == 0))
}

fn part<'a>(args: &[Val], part: fn(DateTime) -> i16) -> Outcome<'a> {
    let clock = match args {
        [Val::Timestamp(time)] => time.on_clock(0)?,
        [Val::Timestamp(time), Str(zone)] => time.on_clock(zone_offset(zone, *time)?)?,
        _ => return Err(Fault::NoOverload),
    };
    Ok(Int(part(clock).into()))
}

/// `-05:30` in seconds.
fn fixed_offset(zone: &str) -> Option<i64> {
    let (hours, minutes) = zone.split_once(':')?;
    let (hours, minutes) =
        (i64::from(hours.parse::<i32>().ok()?), i64::from(minutes.parse::<i32>().ok()?));
    Some(60 * (60 * hours + if zone.starts_with('-') { -minutes } else { minutes }))
}

fn zone_offset(zone: &str, time: Timestamp) -> Result<i64, Fault> {
    match zone {
        "" | "UTC" => return Ok(0),
        "Local" => return unknown("it depends on the server's time zone"),
        _ if zone.contains(':') => {
            return fixed_offset(zone).map_or_else(|| not_a(zone, "a time zone"), Ok);
        }
        _ => {}
    }
    match (TimeZone::get(zone), jiff::Timestamp::from_second(time.seconds)) {
        (Ok(found), Ok(instant)) if found.iana_name() == Some(zone) => {
            Ok(found.to_offset(instant).seconds().into())
        }
        (Ok(_), Err(_)) => unknown("a date is too close to the year 10000"),
        _ => not_a(zone, "a time zone"),
    }
}
