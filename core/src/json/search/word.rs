//! Looking for a quote, a backslash or a control character, a machine word at a time.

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
