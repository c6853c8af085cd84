//! Has a node in a `Box<[u8]>` compiled in this crate. It only names the type, and allocates nothing.
//!
//! Generic code is compiled where it is used, so a host that is built for size would get a slow node.
//! But an instance of an `#[inline(never)]` function that an upstream crate has is not made again.

extern crate alloc;

use core::hint::black_box;

use super::Node;

type Boxed = Node<alloc::boxed::Box<[u8]>>;

/// Names what every request runs through. Nothing need call it.
#[doc(hidden)]
#[inline(never)]
pub fn compile_boxed() {
    black_box([
        Boxed::handle as *const (),
        Boxed::poll_turn_if as _,
        Boxed::copy_input as _,
        Boxed::update as _,
        Boxed::end_turn as _,
        Boxed::read as _,
        Boxed::poll_changed as _,
        Boxed::poll_finished as _,
    ]);
}
