//! Lists of any length that take no memory: a slice, or a JSON array read on demand.

use super::{Artifact, Error, Message, Part};
use crate::json::Value;

// A generic list would hold `fn(Value<'a>) -> T`, and make every view invariant in `'a`.
macro_rules! list {
    ($(#[$doc:meta])* $list:ident of $item:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $list<'a> {
            items: &'a [$item<'a>],
            array: Value<'a>,
            read: for<'b> fn(Value<'b>) -> Result<$item<'b>, Error>,
        }

        impl<'a> $list<'a> {
            /// `read` must already have accepted every element of `array`.
            pub(crate) const fn checked(
                array: Value<'a>,
                read: for<'b> fn(Value<'b>) -> Result<$item<'b>, Error>,
            ) -> Self {
                Self { items: &[], array, read }
            }

            pub(crate) const fn new(items: &'a [$item<'a>]) -> Self {
                Self { items, array: Value::NULL, read: |_| Err(Error::invalid("", "")) }
            }

            /// The items, in order.
            pub fn iter(&self) -> impl Iterator<Item = $item<'a>> + Clone + use<'a> {
                let read = self.read;
                let unread = self.array.elements().filter_map(move |item| read(item).ok());
                self.items.iter().copied().chain(unread)
            }

            /// Whether there are none.
            pub fn is_empty(&self) -> bool {
                self.items.is_empty() && self.array.is_empty_array()
            }
        }

        impl<'a> From<&'a [$item<'a>]> for $list<'a> {
            fn from(items: &'a [$item<'a>]) -> Self {
                Self::new(items)
            }
        }

        impl<'a, const N: usize> From<&'a [$item<'a>; N]> for $list<'a> {
            fn from(items: &'a [$item<'a>; N]) -> Self {
                Self::new(items)
            }
        }
    };
}

list! {
    /// The parts of a message or artifact.
    Parts of Part
}
list! {
    /// The artifacts of a task.
    Artifacts of Artifact
}
list! {
    /// The history of a task.
    Messages of Message
}
