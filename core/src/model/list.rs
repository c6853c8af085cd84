//! Lists of any length that take no memory: their items are read on demand.

use super::input::Fields;
use super::{Artifact, Emit, Error, Field, Message, Part};
use crate::json::{Elements, Value};

/// The parts of a message or artifact.
#[derive(Clone, Copy, Debug)]
pub struct Parts<'a> {
    /// Most messages have one part and are walked several times, so the first is kept read.
    first: Option<Part<'a>>,
    rest: Rest<'a>,
}

#[derive(Clone, Copy, Debug)]
enum Rest<'a> {
    Lent(&'a [Part<'a>]),
    Json(Elements<'a>, ReadPart),
    Stored(Fields<'a>),
}

pub(crate) type ReadPart = for<'a> fn(Value<'a>) -> Result<Part<'a>, Error>;

impl<'a> Iterator for Rest<'a> {
    type Item = Part<'a>;

    fn next(&mut self) -> Option<Part<'a>> {
        match self {
            Self::Lent(parts) => parts.split_off_first().copied(),
            Self::Json(elements, read) => read(elements.next()?).ok(),
            Self::Stored(fields) => fields.next_part(),
        }
    }
}

impl<'a> Parts<'a> {
    /// `read` must accept every element of `unread`.
    pub(crate) const fn checked(
        first: Option<Part<'a>>,
        unread: Elements<'a>,
        read: ReadPart,
    ) -> Self {
        Self { first, rest: Rest::Json(unread, read) }
    }

    pub(super) fn stored(fields: Fields<'a>) -> Self {
        Self::new(Rest::Stored(fields))
    }

    fn new(mut rest: Rest<'a>) -> Self {
        Self { first: rest.next(), rest }
    }

    /// The parts, in order.
    pub fn iter(&self) -> impl Iterator<Item = Part<'a>> + Clone + use<'a> {
        self.first.into_iter().chain(self.rest)
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.first.is_none()
    }

    pub(crate) fn fields(&self, emit: Emit<'_>) {
        self.first.as_ref().inspect(|first| first.fields(emit));
        for part in self.rest {
            Field::Comma.mark(emit);
            part.fields(emit);
        }
    }
}

impl<'a> From<&'a [Part<'a>]> for Parts<'a> {
    fn from(lent: &'a [Part<'a>]) -> Self {
        Self::new(Rest::Lent(lent))
    }
}

impl<'a, const N: usize> From<&'a [Part<'a>; N]> for Parts<'a> {
    fn from(lent: &'a [Part<'a>; N]) -> Self {
        lent.as_slice().into()
    }
}

// A generic list would hold `fn(Value<'a>) -> T`, and make every view invariant in `'a`.
macro_rules! list {
    ($doc:literal, $list:ident of $item:ident) => {
        #[doc = $doc]
        #[derive(Clone, Copy, Debug)]
        pub struct $list<'a> {
            /// `read` accepts every element.
            pub(crate) array: Value<'a>,
            pub(crate) read: for<'b> fn(Value<'b>) -> Result<$item<'b>, Error>,
        }

        impl Default for $list<'_> {
            fn default() -> Self {
                Self { array: Value::NULL, read: |_| Err(Error::invalid("", "there are none")) }
            }
        }

        impl<'a> $list<'a> {
            /// The items, in order.
            pub fn iter(&self) -> impl Iterator<Item = $item<'a>> + Clone + use<'a> {
                let read = self.read;
                self.array.elements().filter_map(move |item| read(item).ok())
            }
        }
    };
}

list!("The artifacts of a task.", Artifacts of Artifact);
list!("The history of a task.", Messages of Message);
