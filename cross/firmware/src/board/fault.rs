//! A panic or a fault is reported on the console, and restarts the device.

use core::arch::naked_asm;
use core::panic::PanicInfo;

use cortex_m::peripheral::SCB;

use super::serial;

/// It leaves out the location: the paths and line numbers would take over 10 KiB of flash.
#[panic_handler]
fn panic(info: &PanicInfo<'_>) -> ! {
    serial::line(format_args!("mote: panic: {}", info.message()));
    SCB::sys_reset()
}

/// After an overflow there is no stack to run a handler on, so this starts it afresh.
// SAFETY: the name is cortex-m-rt's for this vector. It never returns to the frames it overwrites.
#[unsafe(naked)]
#[unsafe(export_name = "HardFault")]
extern "C" fn hard_fault() -> ! {
    naked_asm!("mov r0, sp", "ldr r1, =_stack_start", "mov sp, r1", "b {}", sym report)
}

extern "C" fn report(stack_pointer: usize) -> ! {
    let cause =
        if super::stack::is_past_end(stack_pointer) { "stack overflow" } else { "hard fault" };
    serial::line(format_args!("mote: {cause}"));
    SCB::sys_reset()
}
