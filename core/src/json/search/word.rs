//! Searching text a machine word at a time, in as little code as will do. `vector.rs` says what each gives.

use super::plain_len;
pub(crate) use super::plain_len as unescaped_len;

#[inline]
pub(super) fn first_special(chunk: &[u8; size_of::<usize>()]) -> Option<usize> {
    const ONES: usize = usize::MAX / 0xff;
    let word = usize::from_le_bytes(*chunk);
    let below = |word: usize, limit: usize| word.wrapping_sub(ONES * limit) & !word;
    let hits = below(word, 0x20) | below(word ^ (ONES * 0x22), 1) | below(word ^ (ONES * 0x5c), 1);
    // A borrow can mark a byte falsely, but only after a true hit.
    let hits = hits & (ONES * 0x80);
    (hits != 0).then(|| hits.trailing_zeros() as usize / 8)
}

/// Without vectors, a longer stride would only cost flash.
pub(super) const fn plain_strides(_: &[u8]) -> usize {
    0
}

#[doc(hidden)]
#[inline]
pub fn string_len(bytes: &[u8]) -> usize {
    let mut at = 1;
    loop {
        at += plain_len(bytes.get(at..).unwrap_or_default());
        if bytes.get(at) != Some(&b'\\') {
            return at + 1;
        }
        at += 2;
    }
}

pub(super) fn container_len(bytes: &[u8]) -> usize {
    let (mut at, mut depth) = (0, 0_u32);
    while let Some(&byte) = bytes.get(at) {
        if byte == b'"' {
            at += string_len(&bytes[at..]);
            continue;
        }
        at += 1;
        // Setting this bit turns each square bracket into its brace.
        match byte | 0x20 {
            b'{' => depth += 1,
            b'}' if depth == 1 => break,
            b'}' => depth -= 1,
            _ => {}
        }
    }
    at
}

pub(crate) fn line_len(bytes: &[u8]) -> usize {
    bytes.iter().position(|byte| matches!(byte, b'\r' | b'\n')).unwrap_or(bytes.len())
}

#[inline]
pub(crate) fn from_utf8(bytes: &[u8]) -> Result<&str, usize> {
    core::str::from_utf8(bytes).map_err(|error| error.valid_up_to())
}
