//! From JSON to protobuf, in the buffer that holds the JSON.
//!
//! The protobuf is written from the front while the JSON is read further on. It is nearly always the
//! shorter, so a few bytes' start are enough; how many can be found by a trial that writes nothing.

use std::ops::Range;

use a2a_mote_core::json::{plain_len, string_len, unescape, value_len};
use base64::Engine;
use base64::engine::general_purpose::{GeneralPurpose, PAD_INDIFFERENT};
use prost::encoding::{WireType, encode_key, encode_varint, encoded_len_varint, key_len};
use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

use super::{
    ARRAY, Count, Fault, Field, KEY, Kind, MAX_DEPTH, NANOSECONDS, OBJECT, SECONDS, Shape, VALUE,
    json_tag,
};

const WRONG_TYPE: Fault = Fault::new("does not have the type that a2a.proto gives it");
const BAD_TIME: Fault = Fault::new("must be a time such as 2026-01-31T12:00:00Z");
const NO_ROOM: Fault = Fault::new("was given too little room to be translated");

/// As lenient as the check that a file passed on its way in.
const DECODER: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    PAD_INDIFFERENT.with_decode_allow_trailing_bits(true),
);

/// A start that is enough for any JSON of this length. The worst is `0,` in an array, which takes 11 bytes.
pub(crate) const fn most_lead(json_len: usize) -> usize {
    5 * json_len + 16
}

pub(crate) struct FromJson<'a> {
    bytes: &'a mut [u8],
    read: usize,
    written: usize,
    /// In a trial, the furthest that the writing has been ahead of the reading.
    trial: Option<usize>,
    depth: u32,
}

type Step = Result<(), Fault>;

impl<'a> FromJson<'a> {
    /// The start that `json` needs. It is left as it is.
    pub(crate) fn lead(shape: Shape, json: &'a mut [u8]) -> Result<usize, Fault> {
        let mut trial = Self { bytes: json, read: 0, written: 0, trial: Some(0), depth: 0 };
        trial.message(shape).map(|()| trial.trial.unwrap_or(0))
    }

    /// Translates the JSON that follows the first `lead` of `bytes`, and returns the protobuf's length.
    /// Members that `shape` lacks are passed over.
    pub(crate) fn translate(
        shape: Shape,
        bytes: &'a mut [u8],
        lead: usize,
    ) -> Result<usize, Fault> {
        let mut this = Self { bytes, read: lead, written: 0, trial: None, depth: 0 };
        this.message(shape).map(|()| this.written)
    }

    fn message(&mut self, shape: Shape) -> Step {
        self.each(*b"{}", &mut |this| {
            let key = this.string()?;
            this.expect(b':')?;
            match shape.iter().find(|field| field.name.as_bytes() == &this.bytes[key.clone()]) {
                Some(field) => this.field(field).map_err(|fault| fault.within(field)),
                None => this.pass().map(drop),
            }
        })
    }

    fn field(&mut self, &Field { tag, count, kind, .. }: &Field) -> Step {
        match count {
            Count::One if matches!(kind, Kind::Json) => self.value(tag, kind),
            _ if self.peek() == Some(b'n') => self.pass().map(drop),
            Count::One => self.value(tag, kind),
            Count::List => self.each(*b"[]", &mut |this| this.value(tag, kind)),
            Count::Map => self.each(*b"{}", &mut |this| {
                this.delimited(tag, &mut |entry| {
                    entry.value(KEY, Kind::Text)?;
                    entry.expect(b':')?;
                    entry.value(VALUE, kind)
                })
            }),
        }
    }

    fn value(&mut self, tag: u8, kind: Kind) -> Step {
        match kind {
            Kind::Text => self.delimited(tag, &mut Self::text),
            Kind::Bytes => self.delimited(tag, &mut Self::base64),
            Kind::Bool => self.parsed::<bool>().and_then(|it| self.varint(tag, it.into())),
            Kind::Int => self.parsed::<i64>().and_then(|it| self.int(tag, it)),
            Kind::Enum(names) => {
                let name = self.string()?;
                let number = names.iter().position(|it| it.as_bytes() == &self.bytes[name.clone()]);
                self.varint(tag, number.ok_or(WRONG_TYPE)? as u64)
            }
            Kind::Time => self.time(tag),
            Kind::Json => self.delimited(tag, &mut Self::json),
            Kind::Message(shape) => self.delimited(tag, &mut |this| this.message(shape)),
            Kind::Just(field) => self.delimited(tag, &mut |this| this.field(field)),
        }
    }

    fn json(&mut self) -> Step {
        match self.peek() {
            Some(b'"') => self.value(json_tag::TEXT, Kind::Text),
            Some(b't' | b'f') => self.value(json_tag::BOOL, Kind::Bool),
            Some(b'{') => self.value(json_tag::OBJECT, OBJECT),
            Some(b'[') => self.value(json_tag::ARRAY, ARRAY),
            Some(b'n') => self.pass().and_then(|_| self.varint(json_tag::NULL, 0)),
            _ => {
                let number: f64 = self.parsed()?;
                self.key(json_tag::NUMBER, WireType::SixtyFourBit)?;
                self.put(&number.to_le_bytes())
            }
        }
    }

    /// Only counts are written, and a larger one than the field can hold means as much as the largest.
    fn int(&mut self, tag: u8, number: i64) -> Step {
        self.varint(tag, number.min(i32::MAX.into()).cast_unsigned())
    }

    fn time(&mut self, tag: u8) -> Step {
        let text = self.string()?;
        let text = str::from_utf8(&self.bytes[text]).map_err(|_| BAD_TIME)?;
        let time = OffsetDateTime::parse(text, &Rfc3339).map_err(|_| BAD_TIME)?;
        self.delimited(tag, &mut |this| {
            this.varint(SECONDS, time.unix_timestamp().cast_unsigned())?;
            this.varint(NANOSECONDS, time.nanosecond().into())
        })
    }

    fn text(&mut self) -> Step {
        self.expect(b'"')?;
        loop {
            let plain = self.read..self.read + plain_len(self.unread());
            self.read = plain.end;
            if let Some(room) = self.take(plain.len())? {
                self.bytes.copy_within(plain, room.start);
            }
            if self.unread().first() != Some(&b'\\') {
                return self.expect(b'"');
            }
            let (letter, len) = unescape(self.unread()).ok_or(WRONG_TYPE)?;
            self.read += len;
            self.put(letter.encode_utf8(&mut [0; 4]).as_bytes())?;
        }
    }

    /// Writes it as text, and then decodes that where it lies. A trial counts it as text.
    fn base64(&mut self) -> Step {
        const STEP: usize = 1024;
        let start = self.written;
        self.text()?;
        if self.trial.is_some() {
            return Ok(());
        }
        let (end, mut step) = (std::mem::replace(&mut self.written, start), [0; STEP / 4 * 3]);
        for from in (start..end).step_by(STEP) {
            let symbols = &mut self.bytes[from..end.min(from + STEP)];
            // ProtoJSON allows either alphabet.
            for symbol in &mut *symbols {
                *symbol = match *symbol {
                    b'-' => b'+',
                    b'_' => b'/',
                    standard => standard,
                };
            }
            let len = DECODER.decode_slice(symbols, &mut step).map_err(|_| WRONG_TYPE)?;
            self.put(&step[..len])?;
        }
        Ok(())
    }

    // Reading

    fn unread(&self) -> &[u8] {
        self.bytes.get(self.read..).unwrap_or_default()
    }

    fn peek(&mut self) -> Option<u8> {
        self.read += self.unread().iter().take_while(|byte| byte.is_ascii_whitespace()).count();
        self.unread().first().copied()
    }

    fn skips(&mut self, wanted: u8) -> bool {
        let is_there = self.peek() == Some(wanted);
        self.read += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, wanted: u8) -> Step {
        self.skips(wanted).then_some(()).ok_or(WRONG_TYPE)
    }

    /// Passes over a value, and says where it was.
    fn pass(&mut self) -> Result<Range<usize>, Fault> {
        self.peek();
        let start = self.read;
        self.read += value_len(self.unread());
        (self.read <= self.bytes.len()).then_some(start..self.read).ok_or(WRONG_TYPE)
    }

    /// Where a string is, between its quotes.
    fn string(&mut self) -> Result<Range<usize>, Fault> {
        let is_string = self.peek() == Some(b'"');
        let (start, len) = (self.read, string_len(self.unread()));
        self.read += len;
        let is_whole = is_string && self.read <= self.bytes.len();
        is_whole.then(|| start + 1..self.read - 1).ok_or(WRONG_TYPE)
    }

    fn parsed<T: std::str::FromStr>(&mut self) -> Result<T, Fault> {
        let value = self.pass()?;
        str::from_utf8(&self.bytes[value]).ok().and_then(|it| it.parse().ok()).ok_or(WRONG_TYPE)
    }

    /// Takes `step` at each member of an object, or each element of an array.
    fn each(&mut self, [opener, closer]: [u8; 2], step: &mut dyn FnMut(&mut Self) -> Step) -> Step {
        self.expect(opener)?;
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return Err(Fault::TOO_DEEP);
        }
        while !self.skips(closer) {
            let before = self.read;
            step(self)?;
            self.skips(b',');
            if self.read == before {
                return Err(WRONG_TYPE);
            }
        }
        self.depth -= 1;
        Ok(())
    }

    // Writing

    /// Where the next `len` bytes go. None in a trial.
    fn take(&mut self, len: usize) -> Result<Option<Range<usize>>, Fault> {
        let room = self.written..self.written + len;
        self.written = room.end;
        match &mut self.trial {
            Some(lead) => *lead = (*lead).max(room.end.saturating_sub(self.read)),
            None if room.end <= self.read.min(self.bytes.len()) => return Ok(Some(room)),
            None => return Err(NO_ROOM),
        }
        Ok(None)
    }

    fn put(&mut self, bytes: &[u8]) -> Step {
        self.take(bytes.len())?.into_iter().for_each(|it| self.bytes[it].copy_from_slice(bytes));
        Ok(())
    }

    fn key(&mut self, tag: u8, wire_type: WireType) -> Step {
        if let Some(room) = self.take(key_len(tag.into()))? {
            encode_key(tag.into(), wire_type, &mut &mut self.bytes[room]);
        }
        Ok(())
    }

    fn varint(&mut self, tag: u8, number: u64) -> Step {
        self.key(tag, WireType::Varint)?;
        if let Some(room) = self.take(encoded_len_varint(number))? {
            encode_varint(number, &mut &mut self.bytes[room]);
        }
        Ok(())
    }

    /// The length comes first, so one byte is kept for it, and what needs more is moved on.
    fn delimited(&mut self, tag: u8, content: &mut dyn FnMut(&mut Self) -> Step) -> Step {
        self.key(tag, WireType::LengthDelimited)?;
        self.take(1)?;
        let start = self.written;
        content(self)?;
        let content = start..self.written;
        let (len, more) = (content.len() as u64, encoded_len_varint(content.len() as u64) - 1);
        if self.take(more)?.is_some() {
            if more > 0 {
                self.bytes.copy_within(content, start + more);
            }
            encode_varint(len, &mut &mut self.bytes[start - 1..start + more]);
        }
        Ok(())
    }
}
