//! Where replies are rendered.

use std::sync::Arc;

use bytes::Bytes;

use crate::base::WINDOW;

/// With less in it, a loan would hold much more memory than its holder has counted.
const NEARLY_FULL: usize = WINDOW - 1024;

pub(super) struct Window(Arc<[u8]>);

impl Window {
    pub(super) fn new() -> Self {
        Self(vec![0; WINDOW].into())
    }

    /// A new one, if the last is still on loan.
    pub(super) fn room(&mut self) -> &mut [u8] {
        Arc::make_mut(&mut self.0)
    }

    /// A copy of a few bytes, or a loan of many.
    pub(super) fn first(&self, len: usize) -> Bytes {
        if len < NEARLY_FULL {
            Bytes::copy_from_slice(&self.0[..len])
        } else {
            Bytes::from_owner(Arc::clone(&self.0)).slice(..len)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_taken_outlasts_later_rendering() {
        let mut window = Window::new();
        let taken = [1, NEARLY_FULL - 1, NEARLY_FULL, WINDOW, 0].map(|len| {
            window.room().fill(len as u8);
            (len, window.first(len))
        });
        window.room().fill(7);
        for (len, bytes) in taken {
            assert_eq!(bytes, vec![len as u8; len]);
        }
    }

    #[test]
    fn a_loan_that_has_ended_is_used_again() {
        let mut window = Window::new();
        let lent = window.first(WINDOW).as_ptr();
        assert_eq!(window.room().as_ptr(), lent);
    }
}
