//! Wall-clock time, as statuses show it.

use time::format_description::well_known::Rfc3339;
use time::{OffsetDateTime, UtcDateTime};

use crate::json::Text;

/// Milliseconds since 1970. It is only ever shown and filtered on, never used for ordering.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Timestamp(pub(crate) u64);

impl Timestamp {
    pub(crate) const LEN: usize = 24;

    /// Rounds up, so that "at or after" keeps its meaning for a finer time than ours.
    pub(crate) fn parse(text: Text<'_>) -> Option<Self> {
        let mut buffer = [0; 48];
        let len = { text }.read(&mut buffer);
        let time =
            OffsetDateTime::parse(core::str::from_utf8(&buffer[..len]).ok()?, &Rfc3339).ok()?;
        let seconds = u64::try_from(time.unix_timestamp()).unwrap_or(0);
        Some(Self(seconds * 1000 + u64::from(time.nanosecond().div_ceil(1_000_000))))
    }

    /// None past the year 9999.
    pub(crate) fn spell(self, buffer: &mut [u8; Self::LEN]) -> Option<Text<'_>> {
        let time = UtcDateTime::from_unix_timestamp((self.0 / 1000).try_into().ok()?).ok()?;
        let (year, month, day) = time.to_calendar_date();
        let (hour, minute, second) = time.as_hms();
        *buffer = *b"0000-00-00T00:00:00.000Z";
        let numbers: [(usize, u16); 7] = [
            (4, year.try_into().ok()?),
            (7, u8::from(month).into()),
            (10, day.into()),
            (13, hour.into()),
            (16, minute.into()),
            (19, second.into()),
            (23, (self.0 % 1000) as u16),
        ];
        for (mut end, mut number) in numbers {
            while number > 0 {
                end -= 1;
                buffer[end] += (number % 10) as u8;
                number /= 10;
            }
        }
        core::str::from_utf8(buffer).ok().map(Text::escaped)
    }
}
