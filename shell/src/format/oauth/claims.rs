//! What a token says of its holder.

use a2a_mote_core::json::Value;

use super::{has, one_or_many};

#[derive(Clone, Copy)]
pub(crate) struct Claims<'a>(pub(crate) Value<'a>);

impl Claims<'_> {
    /// Whether the claim is this string, or a list that has it.
    pub(crate) fn has(self, claim: &str, wanted: &str) -> bool {
        self.0.get(claim).is_some_and(|value| has(value, wanted))
    }

    /// In seconds since 1970. The inner None is for a claim that is there, and is no number.
    pub(crate) fn time(self, claim: &str) -> Option<Option<i64>> {
        // It may have a fraction. The cast saturates.
        let seconds = |value: Value<'_>| value.as_json().parse::<f64>().ok().map(|it| it as i64);
        self.0.get(claim).map(seconds)
    }

    /// Issuers name the claim `scope` or `scp`, and write a list, or a string with spaces.
    pub(crate) fn has_scope(self, wanted: &str) -> bool {
        let listed = ["scope", "scp"].into_iter().filter_map(|claim| self.0.get(claim));
        let mut texts = listed.flat_map(one_or_many).filter_map(Value::as_text);
        texts.any(|text| text.to_string().split(' ').any(|scope| scope == wanted))
    }

    /// Each member of `rules` is a value that the claim of its name must be or have, a list of which
    /// any will do, or more rules for what is within that claim. Only `rules` bound the recursion.
    pub(crate) fn meet(self, rules: Value<'_>) -> bool {
        let is_same = |one: Value<'_>, other: Value<'_>| match (one.as_text(), other.as_text()) {
            (Some(one), Some(other)) => one == other,
            _ => one == other,
        };
        rules.members().all(|(name, rule)| match self.0.get(&name.to_string()) {
            Some(claim) if rule.is_object() => Claims(claim).meet(rule),
            Some(claim) => {
                one_or_many(rule).any(|wanted| one_or_many(claim).any(|it| is_same(it, wanted)))
            }
            None => false,
        })
    }
}
