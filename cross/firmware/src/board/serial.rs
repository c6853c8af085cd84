//! The console, on UART 0. It has no owner, because a fault must be able to use it.

use core::fmt::{self, Write};

use super::register::Register;

const DATA: Register = register(0x00);
const FLAGS: Register = register(0x18);
const TRANSMIT_FULL: u32 = 1 << 5;

/// A console that stays full for this many reads loses the line, and does not hang the device.
const FULL_READ_LIMIT: u32 = 100_000;

const fn register(offset: usize) -> Register {
    // SAFETY: the offsets above are registers of UART 0, which has no DMA.
    unsafe { Register::at(0x4000_c000 + offset) }
}

pub fn line(text: fmt::Arguments<'_>) {
    // There is nowhere else to report a failure.
    let _ = write!(Uart, "{text}\r\n");
}

struct Uart;

impl Write for Uart {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for byte in text.bytes() {
            (0..FULL_READ_LIMIT).find(|_| FLAGS.read() & TRANSMIT_FULL == 0).ok_or(fmt::Error)?;
            DATA.write(byte.into());
        }
        Ok(())
    }
}
