//! Looking for a quote, a backslash or a control character, with SSE2 or NEON.

use wide::u8x16;

/// How many vectors share one branch, in a long string.
const STRIDE: usize = 4;

/// The lanes that are special.
#[inline]
fn hits(chunk: &[u8; 16]) -> u8x16 {
    let chunk = u8x16::from_array(*chunk);
    // This swaps the quote with the space, which puts it next to the control characters.
    let swapped = chunk ^ u8x16::splat(b'"' ^ b' ');
    swapped.min(u8x16::splat(b' ')).simd_eq(swapped) | chunk.simd_eq(u8x16::splat(b'\\'))
}

#[inline]
pub(super) fn first_special(chunk: &[u8; 16]) -> Option<usize> {
    let hits = hits(chunk);
    hits.any().then(|| hits.to_bitmask().trailing_zeros() as usize)
}

/// How many leading bytes are in whole strides with nothing special.
#[inline]
pub(super) fn plain_strides(bytes: &[u8]) -> usize {
    let strides = bytes.as_chunks().0.as_chunks::<STRIDE>().0.iter();
    let plain = strides.take_while(|[a, b, c, d]| !(hits(a) | hits(b) | hits(c) | hits(d)).any());
    plain.count() * STRIDE * size_of::<u8x16>()
}
