//! Writing JSON. A value only borrows what it shows, and writes it to any sink: so it can be
//! measured first, and then fill a buffer that has been paid for.

use std::fmt::Display;

use a2a_mote_core::json::{Out, Text, Value};

use super::Sink;

/// Makes a [`Json`] value of an object or an array, written as in JSON with expressions inside.
///
/// `"key"?: option` leaves out a `None`, which would otherwise be `null`. `..more` adds the members
/// of another object, of an `Option` of one, or of [`Entries`].
macro_rules! json {
    ({ $($members:tt)* }) => { $crate::base::json::Object(json!(@members $($members)*)) };
    ([ $($elements:tt)* ]) => { $crate::base::json::Array(json!(@elements $($elements)*)) };

    (@members) => { () };
    (@members .. $more:expr $(, $($rest:tt)*)?) => { ($more, json!(@members $($($rest)*)?)) };
    (@members $key:tt ?: $value:expr $(, $($rest:tt)*)?) => {
        json!(@members ..$value.map(|value| $crate::base::json::Member($key, value)) $(, $($rest)*)?)
    };
    (@members $key:tt : { $($inner:tt)* } $($rest:tt)*) => {
        json!(@members $key: json!({ $($inner)* }) $($rest)*)
    };
    (@members $key:tt : [ $($inner:tt)* ] $($rest:tt)*) => {
        json!(@members $key: json!([ $($inner)* ]) $($rest)*)
    };
    (@members $key:tt : $value:expr $(, $($rest:tt)*)?) => {
        ($crate::base::json::Member($key, $value), json!(@members $($($rest)*)?))
    };

    (@elements) => { () };
    (@elements { $($inner:tt)* } $($rest:tt)*) => { json!(@elements json!({ $($inner)* }) $($rest)*) };
    (@elements $value:expr $(, $($rest:tt)*)?) => {
        ($crate::base::json::Element($value), json!(@elements $($($rest)*)?))
    };
}
pub(crate) use json;

pub(crate) trait Json {
    /// Writes it on one line.
    fn write(&self, out: Out<'_>);

    fn to_json(&self) -> String {
        collect(&|out| self.write(out))
    }
}

fn collect(write: &dyn Fn(Out<'_>)) -> String {
    let mut bytes = Vec::new();
    write(&mut |piece| bytes.extend_from_slice(piece));
    // Every writer gives whole characters.
    String::from_utf8(bytes).unwrap_or_default()
}

/// A string, from anything that can be shown.
#[derive(Clone, Copy)]
pub(crate) struct Shown<T>(pub(crate) T);

/// A number with this many decimals, or `null` if it is not finite.
#[derive(Clone, Copy)]
pub(crate) struct Rounded(pub(crate) f64, pub(crate) usize);

/// A value that is JSON already.
#[derive(Clone, Copy)]
pub(crate) struct Verbatim<T>(pub(crate) T);

/// A value that a function writes.
pub(crate) struct Written<F: Fn(Out<'_>)>(pub(crate) F);

/// An array, from an iterator.
#[derive(Clone, Copy)]
pub(crate) struct List<I>(pub(crate) I);

/// An object, from an iterator of keys and values.
#[derive(Clone, Copy)]
pub(crate) struct Entries<I>(pub(crate) I);

impl Json for Text<'_> {
    fn write(&self, out: Out<'_>) {
        write!(Sink(out), "{}", self.quoted());
    }
}

impl Json for str {
    fn write(&self, out: Out<'_>) {
        Text::new(self).write(out);
    }
}

impl Json for String {
    fn write(&self, out: Out<'_>) {
        self.as_str().write(out);
    }
}

impl Json for Value<'_> {
    fn write(&self, out: Out<'_>) {
        Value::write(*self, out);
    }
}

macro_rules! as_displayed {
    ($($type:ty),*) => {$(
        impl Json for $type {
            fn write(&self, out: Out<'_>) {
                write!(Sink(out), "{self}");
            }
        }
    )*};
}
as_displayed!(bool, i32, i64, u16, u32, u64, u128, usize);

impl<T: Json + ?Sized> Json for &T {
    fn write(&self, out: Out<'_>) {
        T::write(self, out);
    }
}

impl<T: Json> Json for Option<T> {
    fn write(&self, out: Out<'_>) {
        match self {
            Some(value) => value.write(out),
            None => out(b"null"),
        }
    }
}

impl<T: Display> Json for Shown<T> {
    fn write(&self, out: Out<'_>) {
        self.0.to_string().write(out);
    }
}

impl Json for Rounded {
    fn write(&self, out: Out<'_>) {
        let Self(number, decimals) = *self;
        if number.is_finite() { write!(Sink(out), "{number:.decimals$}") } else { out(b"null") }
    }
}

impl<T: AsRef<[u8]>> Json for Verbatim<T> {
    fn write(&self, out: Out<'_>) {
        out(self.0.as_ref());
    }
}

impl<F: Fn(Out<'_>)> Json for Written<F> {
    fn write(&self, out: Out<'_>) {
        self.0(out);
    }
}

impl<I: IntoIterator<Item: Json> + Clone> Json for List<I> {
    fn write(&self, out: Out<'_>) {
        Commas::within(b"[]", out, &|list| self.0.clone().into_iter().for_each(|it| list.add(&it)));
    }
}

impl<I> Json for Entries<I>
where
    Self: Items,
{
    fn write(&self, out: Out<'_>) {
        Object(self).write(out);
    }
}

// What `json!` builds: a container around a chain of pairs, each an item and the rest.
#[derive(Clone, Copy)]
pub(crate) struct Object<I>(pub(crate) I);
#[derive(Clone, Copy)]
pub(crate) struct Array<I>(pub(crate) I);
#[derive(Clone, Copy)]
pub(crate) struct Member<K, V>(pub(crate) K, pub(crate) V);
#[derive(Clone, Copy)]
pub(crate) struct Element<V>(pub(crate) V);

impl<I: Items> Json for Object<I> {
    fn write(&self, out: Out<'_>) {
        Commas::within(b"{}", out, &|object| self.0.add_to(object));
    }
}

impl<I: Items> Json for Array<I> {
    fn write(&self, out: Out<'_>) {
        Commas::within(b"[]", out, &|array| self.0.add_to(array));
    }
}

/// The inside of an object or an array, as it is written.
pub(crate) struct Commas<'a> {
    out: Out<'a>,
    is_empty: bool,
}

impl Commas<'_> {
    fn within(&[open, close]: &[u8; 2], out: Out<'_>, fill: &dyn Fn(&mut Commas<'_>)) {
        out(&[open]);
        fill(&mut Commas { out, is_empty: true });
        out(&[close]);
    }

    fn add(&mut self, item: &dyn Json) {
        if !std::mem::take(&mut self.is_empty) {
            (self.out)(b",");
        }
        item.write(self.out);
    }

    fn add_member(&mut self, key: &dyn Json, value: &dyn Json) {
        self.add(key);
        (self.out)(b":");
        value.write(self.out);
    }
}

/// Any number of members or elements.
pub(crate) trait Items {
    fn add_to(&self, container: &mut Commas<'_>);
}

impl Items for () {
    fn add_to(&self, _: &mut Commas<'_>) {}
}

impl<A: Items, B: Items> Items for (A, B) {
    fn add_to(&self, container: &mut Commas<'_>) {
        self.0.add_to(container);
        self.1.add_to(container);
    }
}

impl<I: Items> Items for &I {
    fn add_to(&self, container: &mut Commas<'_>) {
        I::add_to(self, container);
    }
}

impl<I: Items> Items for Option<I> {
    fn add_to(&self, container: &mut Commas<'_>) {
        self.iter().for_each(|items| items.add_to(container));
    }
}

impl<I: Items> Items for Object<I> {
    fn add_to(&self, object: &mut Commas<'_>) {
        self.0.add_to(object);
    }
}

impl<K: Json, V: Json> Items for Member<K, V> {
    fn add_to(&self, object: &mut Commas<'_>) {
        object.add_member(&self.0, &self.1);
    }
}

impl<V: Json> Items for Element<V> {
    fn add_to(&self, array: &mut Commas<'_>) {
        array.add(&self.0);
    }
}

impl<K: Json, V: Json, I: IntoIterator<Item = (K, V)> + Clone> Items for Entries<I> {
    fn add_to(&self, object: &mut Commas<'_>) {
        self.0.clone().into_iter().for_each(|(key, value)| object.add_member(&key, &value));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_fall_right_and_text_stays_text() {
        let (absent, awkward) = (None::<u32>, "\"\\\n\u{1}é");
        let value = json!({
            "left out"?: absent, "null": absent, awkward: awkward, ..Some(json!({})),
            "list": [1, {"deep": []}, List(["a", "b"]), Rounded(f64::NAN, 1), Rounded(0.25, 3)],
            ..Entries([("shown", Shown(7))]), "present"?: Some(Verbatim("true")),
        });
        let expected = r#"{"null":null,"\"\\\n\u0001é":"\"\\\n\u0001é","list":[1,{"deep":[]},["a","b"],null,0.250],"shown":"7","present":true}"#;
        assert_eq!(value.to_json(), expected);
    }
}
