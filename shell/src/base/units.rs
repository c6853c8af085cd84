//! Sizes and durations as people write them.

use std::fmt;
use std::time::Duration;

use serde::Deserialize;

/// A number of bytes, such as `"32 MiB"` or `4096`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "Written")]
pub(crate) struct Size(pub(crate) usize);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a size, such as \"32 MiB\"")]
enum Written {
    Bytes(u64),
    WithUnit(String),
}

impl Size {
    pub(crate) const fn mib(count: usize) -> Self {
        Self(count << 20)
    }
}

impl TryFrom<Written> for Size {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        let bytes = match written {
            Written::Bytes(bytes) => bytes,
            Written::WithUnit(text) => {
                text.trim()
                    .parse::<bytesize::ByteSize>()
                    .map_err(|_| "expected a size, such as \"32 MiB\"")?
                    .0
            }
        };
        i32::try_from(bytes)
            .map(|bytes| Self(bytes as usize))
            .map_err(|_| "a size must be below 2 GiB")
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.1} MiB", self.0 as f64 / f64::from(1 << 20))
    }
}

/// A length of time, such as `"10m"` or `"1h 30m"`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Span(pub(crate) Duration);

impl TryFrom<String> for Span {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        humantime::parse_duration(&text)
            .map(Self)
            .map_err(|_| "expected a time with its unit, such as \"30s\" or \"10m\"")
    }
}

/// So many in a period, such as `"60/1m"` or `"5/s"`.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Rate {
    /// At least 1.
    pub(crate) count: u32,
    pub(crate) period: Duration,
}

impl TryFrom<String> for Rate {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        const LONGEST_PERIOD: Duration = Duration::from_hours(24 * 31);
        let read = || {
            let (count, period) =
                text.split_once('/').map(|(count, period)| (count.trim(), period.trim()))?;
            let implied =
                if period.starts_with(|first: char| first.is_ascii_digit()) { "" } else { "1" };
            let period = humantime::parse_duration(&format!("{implied}{period}"))
                .ok()
                .filter(|&period| !period.is_zero() && period <= LONGEST_PERIOD)?;
            Some(Self { count: count.parse().ok().filter(|&count| count > 0)?, period })
        };
        read().ok_or("expected a rate, such as \"60/m\" or \"5/10s\", over at most 31 days")
    }
}
