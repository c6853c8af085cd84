//! Finding where things end, as fast as the processor allows. Long strings spend their time here.

#[cfg(any(target_feature = "sse2", target_feature = "neon"))]
#[path = "search/vector.rs"]
mod chunk;
#[cfg(not(any(target_feature = "sse2", target_feature = "neon")))]
#[path = "search/word.rs"]
mod chunk;

pub use chunk::string_len;
pub(super) use chunk::unescaped_len;
use chunk::{container_len, first_special, plain_strides};
pub(crate) use chunk::{from_utf8, line_len};

pub(super) const fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\n' | b'\r' | b'\t')
}

const fn is_special(byte: u8) -> bool {
    (byte == b'"') | (byte == b'\\') | (byte < 0x20)
}

/// How many leading bytes can stand in a JSON string as they are.
#[inline]
pub fn plain_len(bytes: &[u8]) -> usize {
    // Most strings are names, and end here.
    bytes.first_chunk().and_then(first_special).unwrap_or_else(|| long_plain_len(bytes))
}

fn long_plain_len(bytes: &[u8]) -> usize {
    let mut at = plain_strides(bytes);
    let (chunks, tail) = bytes[at..].as_chunks();
    for chunk in chunks {
        if let Some(special) = first_special(chunk) {
            return at + special;
        }
        at += chunk.len();
    }
    // One more chunk, overlapping what is known to be plain, is quicker than the tail byte by byte.
    if let Some(last) = bytes.last_chunk() {
        return bytes.len() - first_special(last).map_or(0, |special| last.len() - special);
    }
    tail.iter().take_while(|&&byte| !is_special(byte)).count()
}

/// Decodes the escape at the start of `bytes`, and gives its length.
pub fn unescape(bytes: &[u8]) -> Option<(char, usize)> {
    let unit = |at: usize| {
        let digits = bytes.get(at..at + 6)?.strip_prefix(b"\\u")?;
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
    };
    let short = match bytes.get(1)? {
        &literal @ (b'"' | b'\\' | b'/') => char::from(literal),
        b'b' => '\u{8}',
        b'f' => '\u{c}',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        _ => {
            let high = unit(0)?;
            if !(0xd800..0xdc00).contains(&high) {
                return Some((char::from_u32(high)?, 6));
            }
            let low = unit(6).filter(|low| (0xdc00..0xe000).contains(low))?;
            return Some((char::from_u32(0x10000 + ((high - 0xd800) << 10 | (low - 0xdc00)))?, 12));
        }
    };
    Some((short, 2))
}

/// The length of the valid value that `bytes` starts with.
#[inline]
pub fn value_len(bytes: &[u8]) -> usize {
    match bytes.first() {
        Some(b'"') => string_len(bytes),
        Some(b'{' | b'[') => container_len(bytes),
        _ => {
            bytes.iter().take_while(|&&b| !matches!(b, b',' | b'}' | b']') && !is_space(b)).count()
        }
    }
}

/// Whether arrays and objects lie more than `most` deep in a valid value.
pub(super) fn nests_beyond(mut bytes: &[u8], most: u32) -> bool {
    const STRIDE: usize = 16;
    let mut depth = 0;
    while !bytes.is_empty() {
        // Counting needs no branch for each byte, and is enough away from strings and the limit.
        if let Some((stride, rest)) = bytes.split_first_chunk::<STRIDE>() {
            let count = |bits, wanted| {
                stride.iter().map(|byte| u8::from(byte | bits == wanted)).sum::<u8>()
            };
            let deepest = depth + u32::from(count(0x20, b'{'));
            if count(0, b'"') == 0 && deepest <= most {
                (depth, bytes) = (deepest - u32::from(count(0x20, b'}')), rest);
                continue;
            }
        }
        let mut at = 0;
        while let Some(&byte) = bytes.get(at).filter(|_| at < STRIDE) {
            at += if byte == b'"' { string_len(&bytes[at..]) } else { 1 };
            depth = depth + u32::from(byte | 0x20 == b'{') - u32::from(byte | 0x20 == b'}');
            if depth > most {
                return true;
            }
        }
        bytes = bytes.get(at..).unwrap_or_default();
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_ends_at_its_first_quote_that_is_not_escaped() {
        let tails: [&[u8]; 5] = [b"", br"\\", br#"\""#, br#"\\\"\"a"#, br"\n\\\\"];
        for (padding, tail) in (0..80).flat_map(|padding| tails.map(|tail| (padding, tail))) {
            let mut bytes = heapless::Vec::<u8, 128>::from_array(*b"\"");
            bytes.resize(1 + padding, b'a').unwrap();
            bytes.extend_from_slice(tail).unwrap();
            let len = bytes.len() + 1;
            bytes.extend(*br#"","more":"text""#);
            assert_eq!((string_len(&bytes), string_len(&bytes[..len])), (len, len));
        }
    }

    #[test]
    fn a_container_ends_at_its_own_bracket_wherever_its_strings_and_escapes_fall() {
        let tails: [&[u8]; 5] = [b"]", br"\\", br#"\"}"#, br#"\\\"]\"a"#, br"\n\\\\"];
        for (spaces, letters) in (0..70).flat_map(|spaces| (0..140).map(move |it| (spaces, it))) {
            for tail in tails {
                let mut bytes = heapless::Vec::<u8, 512>::from_array(*b"[");
                bytes.resize(1 + spaces, b' ').unwrap();
                bytes.extend(*br#"{"}":""#);
                bytes.extend_from_slice(tail).unwrap();
                bytes.resize(bytes.len() + letters, b'{').unwrap();
                bytes.extend_from_slice(tail).unwrap();
                bytes.extend(*br#""},[]]"#);
                let len = bytes.len();
                bytes.extend(*br#","more":["text"]}"#);
                assert_eq!((value_len(&bytes), value_len(&bytes[..len])), (len, len));
            }
        }
    }

    #[test]
    fn nesting_is_counted_outside_strings_at_every_offset() {
        for (padding, depth) in (0..40).flat_map(|padding| (1..40).map(move |it| (padding, it))) {
            let mut bytes = heapless::Vec::<u8, 256>::new();
            bytes.resize(padding, b' ').unwrap();
            bytes.extend(core::iter::repeat_n(b'[', depth));
            bytes.extend(*br#""[[[[\"[[[[[[[[[[[[[[[[[[[[",0"#);
            bytes.extend(core::iter::repeat_n(b']', depth));
            assert!(nests_beyond(&bytes, depth as u32 - 1) && !nests_beyond(&bytes, depth as u32));
        }
    }
}
