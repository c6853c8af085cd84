//! Uptime, counted by SysTick.

use core::sync::atomic::{AtomicU32, Ordering};
use core::time::Duration;

use cortex_m::peripheral::SYST;
use cortex_m::peripheral::syst::SystClkSource;

/// The core's clock out of reset, in QEMU.
const CORE_HZ: u32 = 12_500_000;

/// Milliseconds since the start. It wraps after 49 days, and this core has no wider atomic.
static TICKS: AtomicU32 = AtomicU32::new(0);

#[cortex_m_rt::exception]
fn SysTick() {
    TICKS.fetch_add(1, Ordering::Relaxed);
}

/// A clock that never goes back.
pub struct Clock {
    millis: u64,
}

impl Clock {
    pub(super) fn start(mut timer: SYST) -> Self {
        timer.set_clock_source(SystClkSource::Core);
        timer.set_reload(CORE_HZ / 1000 - 1);
        timer.clear_current();
        timer.enable_interrupt();
        timer.enable_counter();
        Self { millis: 0 }
    }

    /// Right so long as it is called once between wraps of the tick count.
    pub fn uptime(&mut self) -> Duration {
        let elapsed = TICKS.load(Ordering::Relaxed).wrapping_sub(self.millis as u32);
        self.millis += u64::from(elapsed);
        Duration::from_millis(self.millis)
    }
}
