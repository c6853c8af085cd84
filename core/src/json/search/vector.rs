//! Searching text with SSE2 or NEON.

use memchr::{memchr, memchr2};
use wide::u8x16;

/// How many vectors share one branch, in a long string.
const STRIDE: usize = 4;

/// Swaps the quote with the space, which puts it next to the control characters.
#[inline]
fn swapped(chunk: u8x16) -> u8x16 {
    chunk ^ u8x16::splat(b'"' ^ b' ')
}

#[inline]
fn is_low(swapped: u8x16) -> u8x16 {
    swapped.min(u8x16::splat(b' ')).simd_eq(swapped)
}

#[inline]
fn is_slash(chunk: u8x16) -> u8x16 {
    chunk.simd_eq(u8x16::splat(b'\\'))
}

#[inline]
pub(super) fn first_special(chunk: &[u8; 16]) -> Option<usize> {
    let chunk = u8x16::from_array(*chunk);
    let hits = is_low(swapped(chunk)) | is_slash(chunk);
    hits.any().then(|| hits.to_bitmask().trailing_zeros() as usize)
}

/// How many leading bytes are in whole strides with nothing special.
#[inline]
pub(super) fn plain_strides(bytes: &[u8]) -> usize {
    let strides = bytes.as_chunks().0.as_chunks::<STRIDE>().0.iter();
    let plain = strides.take_while(|stride| {
        let [a, b, c, d] = stride.map(u8x16::from_array);
        let least = swapped(a).min(swapped(b)).min(swapped(c).min(swapped(d)));
        !(is_low(least) | is_slash(a) | is_slash(b) | is_slash(c) | is_slash(d)).any()
    });
    plain.count() * STRIDE * size_of::<u8x16>()
}

#[inline]
fn find(byte: u8, bytes: &[u8]) -> Option<usize> {
    // Most strings are names, which end before a call would have begun.
    let hits = bytes.first_chunk().map(|&it| u8x16::from_array(it).simd_eq(u8x16::splat(byte)));
    match hits.filter(|hits| hits.any()) {
        Some(hits) => Some(hits.to_bitmask().trailing_zeros() as usize),
        None => memchr(byte, bytes),
    }
}

/// The length of the valid string that `bytes` starts with, quotes included.
#[inline]
pub fn string_len(bytes: &[u8]) -> usize {
    let mut len = 1;
    while let Some(inside) = bytes.get(len..).and_then(|rest| find(b'"', rest)) {
        let slashes = bytes[len..len + inside].iter().rev().take_while(|&&it| it == b'\\').count();
        len += inside + 1;
        if slashes % 2 == 0 {
            return len;
        }
    }
    bytes.len() + 1
}

/// The length of the valid array or object that `bytes` starts with. Each of the 64 bytes of a stride
/// is a bit, so only its escapes and brackets are visited.
pub(super) fn container_len(bytes: &[u8]) -> usize {
    let (mut at, mut depth, mut is_in_string) = (0, 0_u32, false);
    let mut padded = [0; STRIDE * size_of::<u8x16>()];
    while let Some(rest) = bytes.get(at..).filter(|rest| !rest.is_empty()) {
        let stride = rest.first_chunk().unwrap_or_else(|| {
            padded = [0; _];
            padded[..rest.len()].copy_from_slice(rest);
            &padded
        });
        let mut quotes = bits(stride, |it| it.simd_eq(u8x16::splat(b'"')));
        if is_in_string && quotes == 0 {
            (at, is_in_string) = (at - 1 + string_len(&bytes[at - 1..]), false);
            continue;
        }
        let (mut slashes, mut len) = (bits(stride, is_slash), stride.len());
        while slashes != 0 {
            let escape = 0b11 << slashes.trailing_zeros();
            len = len.max(slashes.trailing_zeros() as usize + 2);
            (slashes, quotes) = (slashes & !escape, quotes & !escape);
        }
        // A bit is set if the quotes up to it are odd in number.
        let odd = [1, 2, 4, 8, 16, 32].iter().fold(quotes, |odd, shift| odd ^ odd << shift);
        let in_strings = if is_in_string { !odd } else { odd };
        let mut brackets = bits(stride, is_bracket) & !in_strings;
        while brackets != 0 {
            let offset = brackets.trailing_zeros() as usize;
            match stride[offset] {
                b'{' | b'[' => depth += 1,
                _ if depth <= 1 => return at + offset + 1,
                _ => depth -= 1,
            }
            brackets &= brackets - 1;
        }
        (at, is_in_string) = (at + len, in_strings >> 63 == 1);
    }
    bytes.len()
}

#[inline]
fn is_bracket(chunk: u8x16) -> u8x16 {
    // Setting this bit turns each square bracket into its brace.
    let braces = chunk | u8x16::splat(0x20);
    braces.simd_eq(u8x16::splat(b'{')) | braces.simd_eq(u8x16::splat(b'}'))
}

#[inline]
fn bits(stride: &[u8; STRIDE * size_of::<u8x16>()], test: impl Fn(u8x16) -> u8x16) -> u64 {
    let hits = stride.as_chunks().0.iter().map(|&it| test(u8x16::from_array(it)).to_bitmask());
    hits.rfold(0, |bits, more| bits << size_of::<u8x16>() | u64::from(more))
}

/// How many bytes of a valid string's inside come before its first escape.
#[inline]
pub(crate) fn unescaped_len(bytes: &[u8]) -> usize {
    memchr(b'\\', bytes).unwrap_or(bytes.len())
}

/// How many bytes come before a carriage return or a line feed.
pub(crate) fn line_len(bytes: &[u8]) -> usize {
    memchr2(b'\r', b'\n', bytes).unwrap_or(bytes.len())
}

/// The error is how many bytes are valid.
#[inline]
pub(crate) fn from_utf8(bytes: &[u8]) -> Result<&str, usize> {
    simdutf8::compat::from_utf8(bytes).map_err(|error| error.valid_up_to())
}
