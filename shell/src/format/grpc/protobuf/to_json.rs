//! From protobuf to JSON.

use std::fmt;

use a2a_mote_core::json::{Out, escape};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use time::UtcDateTime;

use super::{
    ARRAY, Count, Fault, Field, KEY, Kind, MAX_DEPTH, NANOSECONDS, OBJECT, SECONDS, Shape, VALUE,
    json_tag,
};

const MALFORMED: Fault = Fault::new("is not protobuf, or is cut short");
const WRONG_TYPE: Fault = Fault::new("has another type than a2a.proto gives it");
const NOT_UTF8: Fault = Fault::new("must be UTF-8");
const IN_PIECES: Fault = Fault::new("comes more than once; merge the pieces before sending");
const BAD_TIME: Fault = Fault::new("must be a time from the year 1 to 9999");

/// Up to this, a double holds every whole number.
const EXACT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

/// Fields that `shape` lacks are passed over. After an error, what was written is of no use.
pub(crate) fn to_json(shape: Shape, message: &[u8], out: Out<'_>) -> Result<(), Fault> {
    Writer { out, depth: 0 }.message(shape, message)
}

/// The `tenant` of a request that has been translated. Empty if it has none.
pub(crate) fn tenant_in(shape: Shape, request: &[u8]) -> &str {
    let field = shape.iter().find(|field| field.name == "tenant");
    let wire = field.and_then(|it| Records { bytes: request, tags: 0 }.tagged(it.tag).last());
    wire.and_then(|wire| str::from_utf8(wire.bytes().ok()?).ok()).unwrap_or_default()
}

/// One field's value, as the wire has it.
#[derive(Clone, Copy)]
enum Wire<'a> {
    Varint(u64),
    Double(f64),
    Delimited(&'a [u8]),
    Other,
    /// The field has its default.
    Absent,
}

impl<'a> Wire<'a> {
    fn varint(self) -> Result<u64, Fault> {
        match self {
            Self::Varint(number) => Ok(number),
            Self::Absent => Ok(0),
            _ => Err(WRONG_TYPE),
        }
    }

    fn bytes(self) -> Result<&'a [u8], Fault> {
        match self {
            Self::Delimited(bytes) => Ok(bytes),
            Self::Absent => Ok(&[]),
            _ => Err(WRONG_TYPE),
        }
    }
}

fn take_record<'a>(rest: &mut &'a [u8]) -> Option<(u32, Wire<'a>)> {
    let (tag, wire_type) = decode_key(rest).ok()?;
    let wire = match wire_type {
        WireType::Varint => Wire::Varint(decode_varint(rest).ok()?),
        WireType::SixtyFourBit => {
            Wire::Double(f64::from_le_bytes(rest.split_off(..8)?.try_into().ok()?))
        }
        WireType::LengthDelimited => {
            let len = usize::try_from(decode_varint(rest).ok()?).ok()?;
            Wire::Delimited(rest.split_off(..len)?)
        }
        _ => {
            skip_field(wire_type, tag, rest, DecodeContext::default()).ok().map(|()| Wire::Other)?
        }
    };
    Some((tag, wire))
}

/// A message whose records are all whole.
#[derive(Clone, Copy)]
struct Records<'a> {
    bytes: &'a [u8],
    /// A bit for each low tag that it has.
    tags: u32,
}

impl<'a> Records<'a> {
    fn new(bytes: &'a [u8]) -> Result<Self, Fault> {
        let (mut rest, mut tags) = (bytes, 0);
        while !rest.is_empty() {
            tags |= 1_u32.checked_shl(take_record(&mut rest).ok_or(MALFORMED)?.0).unwrap_or(0);
        }
        Ok(Self { bytes, tags })
    }

    fn all(mut self) -> impl Iterator<Item = (u32, Wire<'a>)> {
        std::iter::from_fn(move || {
            (!self.bytes.is_empty()).then(|| take_record(&mut self.bytes))?
        })
    }

    fn tagged(self, wanted: u8) -> impl Iterator<Item = Wire<'a>> {
        self.all().filter_map(move |(tag, wire)| (tag == u32::from(wanted)).then_some(wire))
    }

    /// Of several values the last counts. Several messages would have to be merged, which no
    /// encoder asks for.
    fn last(self, tag: u8, kind: Kind) -> Result<Wire<'a>, Fault> {
        let (count, last) = self.tagged(tag).fold((0, Wire::Absent), |(n, _), wire| (n + 1, wire));
        let is_message = matches!(kind, Kind::Time | Kind::Json | Kind::Message(_) | Kind::Just(_));
        if count > 1 && is_message { Err(IN_PIECES) } else { Ok(last) }
    }
}

struct Writer<'a> {
    out: Out<'a>,
    depth: u32,
}

impl fmt::Write for Writer<'_> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        (self.out)(text.as_bytes());
        Ok(())
    }
}

impl Writer<'_> {
    fn put(&mut self, text: &str) {
        (self.out)(text.as_bytes());
    }

    /// For `write!`, which cannot fail here.
    fn write_fmt(&mut self, arguments: fmt::Arguments<'_>) {
        let _ = fmt::write(self, arguments);
    }

    fn open(&mut self, opener: &str) -> Result<(), Fault> {
        self.depth += 1;
        self.put(opener);
        if self.depth > MAX_DEPTH { Err(Fault::TOO_DEEP) } else { Ok(()) }
    }

    fn close(&mut self, closer: &str) {
        self.depth -= 1;
        self.put(closer);
    }

    fn message(&mut self, shape: Shape, bytes: &[u8]) -> Result<(), Fault> {
        let records = Records::new(bytes)?;
        self.open("{")?;
        let present = shape.iter().filter(|field| records.tags >> field.tag & 1 == 1);
        for (number, field) in present.enumerate() {
            self.put(if number == 0 { "\"" } else { ",\"" });
            self.put(field.name);
            self.put("\":");
            self.field(field, records).map_err(|fault| fault.within(field))?;
        }
        self.close("}");
        Ok(())
    }

    fn field(&mut self, field: &Field, records: Records<'_>) -> Result<(), Fault> {
        let &Field { tag, count, kind, .. } = field;
        let (opener, closer) = match count {
            Count::One => return self.value(kind, records.last(tag, kind)?),
            Count::List => ("[", "]"),
            Count::Map => ("{", "}"),
        };
        self.open(opener)?;
        for (number, mut wire) in records.tagged(tag).enumerate() {
            self.put(if number == 0 { "" } else { "," });
            if count == Count::Map {
                let entry = Records::new(wire.bytes()?)?;
                self.value(Kind::Text, entry.last(KEY, Kind::Text)?)?;
                self.put(":");
                wire = entry.last(VALUE, kind)?;
            }
            self.value(kind, wire)?;
        }
        self.close(closer);
        Ok(())
    }

    fn value(&mut self, kind: Kind, wire: Wire<'_>) -> Result<(), Fault> {
        match kind {
            Kind::Text => self.text(str::from_utf8(wire.bytes()?).map_err(|_| NOT_UTF8)?),
            Kind::Bytes => self.base64(wire.bytes()?),
            Kind::Bool => self.put(if wire.varint()? == 0 { "false" } else { "true" }),
            Kind::Int => write!(self, "{}", wire.varint()? as i32),
            Kind::Enum(names) => match names.get(wire.varint()? as u32 as usize) {
                Some(name) => self.text(name),
                None => self.value(Kind::Int, wire)?,
            },
            Kind::Time => self.time(Records::new(wire.bytes()?)?)?,
            Kind::Json => self.json(Records::new(wire.bytes()?)?)?,
            Kind::Message(shape) => self.message(shape, wire.bytes()?)?,
            Kind::Just(field) => self.field(field, Records::new(wire.bytes()?)?)?,
        }
        Ok(())
    }

    fn text(&mut self, text: &str) {
        self.put("\"");
        escape(text, self.out);
        self.put("\"");
    }

    fn base64(&mut self, bytes: &[u8]) {
        const STEP: usize = 768;
        let mut symbols = [0; STEP / 3 * 4];
        self.put("\"");
        for step in bytes.chunks(STEP) {
            let len = STANDARD.encode_slice(step, &mut symbols).unwrap_or(0);
            (self.out)(&symbols[..len]);
        }
        self.put("\"");
    }

    fn time(&mut self, records: Records<'_>) -> Result<(), Fault> {
        let number = |tag| records.last(tag, Kind::Int)?.varint();
        let time = UtcDateTime::from_unix_timestamp(number(SECONDS)?.cast_signed()).ok();
        let time = time.filter(|time| time.year() > 0).ok_or(BAD_TIME)?;
        let (fraction, digits) = match number(NANOSECONDS)? {
            1_000_000_000.. => return Err(BAD_TIME),
            nanoseconds if nanoseconds % 1_000_000 == 0 => (nanoseconds / 1_000_000, 3),
            nanoseconds if nanoseconds % 1000 == 0 => (nanoseconds / 1000, 6),
            nanoseconds => (nanoseconds, 9),
        };
        let ((year, month, day), (hour, minute, second)) = (time.to_calendar_date(), time.as_hms());
        write!(self, "\"{year:04}-{:02}-{day:02}", u8::from(month));
        write!(self, "T{hour:02}:{minute:02}:{second:02}.{fraction:0digits$}Z\"");
        Ok(())
    }

    fn json(&mut self, records: Records<'_>) -> Result<(), Fault> {
        let kinds = u32::from(json_tag::NULL)..=json_tag::ARRAY.into();
        let last = records.all().filter(|(tag, _)| kinds.contains(tag)).last();
        let (tag, wire) = last.map_or((json_tag::NULL, Wire::Absent), |(tag, it)| (tag as u8, it));
        match (tag, wire) {
            (json_tag::NULL, _) => self.put("null"),
            (json_tag::NUMBER, Wire::Double(number)) => self.number(number),
            (json_tag::TEXT, _) => self.value(Kind::Text, wire)?,
            (json_tag::BOOL, _) => self.value(Kind::Bool, wire)?,
            (json_tag::OBJECT, _) => self.value(OBJECT, records.last(tag, OBJECT)?)?,
            (json_tag::ARRAY, _) => self.value(ARRAY, records.last(tag, ARRAY)?)?,
            _ => return Err(WRONG_TYPE),
        }
        Ok(())
    }

    /// JSON has no number for three of them, so they get ProtoJSON's names.
    fn number(&mut self, number: f64) {
        if number.is_nan() {
            self.text("NaN");
        } else if number.is_infinite() {
            self.text(if number > 0.0 { "Infinity" } else { "-Infinity" });
        } else if number == 0.0 && number.is_sign_negative() {
            self.put("-0.0");
        } else if number.fract() == 0.0 && number.abs() <= EXACT {
            write!(self, "{}", number as i64);
        } else {
            write!(self, "{number:?}");
        }
    }
}
