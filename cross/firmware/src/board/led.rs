//! The status LED, on pin 0 of GPIO port F.

use super::register::Register;

const PIN: u32 = 1 << 0;

/// Bits 2 to 9 of the address choose the pins that an access touches.
const DATA: Register = register((PIN as usize) << 2);
const DIRECTION: Register = register(0x400);
const DIGITAL_ENABLE: Register = register(0x51c);

const fn register(offset: usize) -> Register {
    // SAFETY: the offsets above are registers of port F, which only drives pins.
    unsafe { Register::at(0x4002_5000 + offset) }
}

pub struct Led(());

impl Led {
    pub(super) fn start() -> Self {
        DIRECTION.write(DIRECTION.read() | PIN);
        DIGITAL_ENABLE.write(DIGITAL_ENABLE.read() | PIN);
        Self(())
    }

    pub fn set(&mut self, on: bool) {
        DATA.write(if on { PIN } else { 0 });
    }

    pub fn is_on(&self) -> bool {
        DATA.read() != 0
    }
}
