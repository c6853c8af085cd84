//! Guards the stack and measures it. cortex-m-rt paints it before `main`.

use cortex_m::asm;
use cortex_m::peripheral::MPU;
use cortex_m_rt::STACK_PAINT_VALUE;

// From `memory.x`. The stack grows down, from its start to its end.
unsafe extern "C" {
    static _stack_start: u32;
    static _stack_end: u32;
}

/// The guard is 64 KiB, so no frame that could ever fit in RAM can step over it.
const GUARD_LOG2: u32 = 16;

const REGION_ENABLE: u32 = 1 << 0;
const REGION_NEVER_EXECUTE: u32 = 1 << 28;
const MPU_ENABLE: u32 = 1 << 0;
const MPU_DEFAULT_MAP_ELSEWHERE: u32 = 1 << 2;

/// Makes an overflow fault. Nothing lies below the stack, but QEMU ignores stray accesses there.
pub(super) fn guard(mpu: MPU) {
    let base = (&raw const _stack_end).addr() as u32 - (1 << GUARD_LOG2);
    // SAFETY: the region holds no memory, and every other address keeps its default access.
    unsafe {
        mpu.rnr.write(0);
        mpu.rbar.write(base);
        // Its access bits are zero, which allows nothing.
        mpu.rasr.write(REGION_NEVER_EXECUTE | (GUARD_LOG2 - 1) << 1 | REGION_ENABLE);
        mpu.ctrl.write(MPU_DEFAULT_MAP_ELSEWHERE | MPU_ENABLE);
    }
    asm::dsb();
    asm::isb();
}

pub(super) fn is_past_end(stack_pointer: usize) -> bool {
    stack_pointer < (&raw const _stack_end).addr()
}

/// The most bytes of stack in use at once so far: all above the lowest word that has lost its paint.
pub fn peak() -> usize {
    let (start, end) = ((&raw const _stack_start).addr(), (&raw const _stack_end).addr());
    let lowest = (end..start).step_by(size_of::<u32>()).find(|&at| peek(at) != STACK_PAINT_VALUE);
    start - lowest.unwrap_or(start)
}

/// In assembly, because Rust may not read stack that belongs to no variable, or to another's.
fn peek(address: usize) -> u32 {
    let word;
    // SAFETY: `peak` passes aligned addresses within the stack, and a load changes nothing.
    unsafe {
        core::arch::asm!(
            "ldr {}, [{}]",
            lateout(reg) word,
            in(reg) address,
            options(nostack, readonly, preserves_flags),
        );
    }
    word
}
