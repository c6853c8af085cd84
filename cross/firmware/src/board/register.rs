//! Memory-mapped registers.

use core::ptr;

/// A peripheral's 32-bit register.
#[derive(Clone, Copy)]
pub struct Register(*mut u32);

impl Register {
    /// # Safety
    ///
    /// `address` must be that of a register which cannot affect memory, as one for DMA could.
    pub const unsafe fn at(address: usize) -> Self {
        Self(ptr::with_exposed_provenance_mut(address))
    }

    pub fn read(self) -> u32 {
        // SAFETY: the caller of `at` vouched for the address.
        unsafe { self.0.read_volatile() }
    }

    pub fn write(self, value: u32) {
        // SAFETY: the caller of `at` vouched for the address.
        unsafe { self.0.write_volatile(value) }
    }
}
