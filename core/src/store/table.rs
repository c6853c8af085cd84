//! Arrays of plain rows inside the host's bytes.

use core::marker::PhantomData;
use core::ops::Range;

use bytemuck::Pod;

/// Where an array of `T` lies. Rows are packed, so the memory needs no alignment.
#[derive(Clone, Copy)]
pub(crate) struct Table<T> {
    start: usize,
    rows: usize,
    row: PhantomData<T>,
}

impl<T: Pod> Table<T> {
    /// Takes room for `rows` rows after the first `taken` bytes.
    pub(crate) fn carve(taken: &mut usize, rows: usize) -> Self {
        const { assert!(align_of::<T>() == 1) };
        let start = *taken;
        *taken = start.saturating_add(rows.saturating_mul(size_of::<T>()));
        Self { start, rows, row: PhantomData }
    }

    pub(super) fn get(self, memory: &[u8], row: usize) -> &T {
        bytemuck::from_bytes(&memory[self.range(row)])
    }

    pub(super) fn get_mut(self, memory: &mut [u8], row: usize) -> &mut T {
        bytemuck::from_bytes_mut(&mut memory[self.range(row)])
    }

    fn range(self, row: usize) -> Range<usize> {
        debug_assert!(row < self.rows);
        let start = self.start + row * size_of::<T>();
        start..start + size_of::<T>()
    }
}
