//! The table in the manual.

use std::collections::BTreeMap;

const PAGE: &str = include_str!("../../../docs/compatibility.md");

pub(super) enum Support {
    Yes,
    Optional,
}

impl Support {
    pub(super) fn holds(&self, everything_is_on: bool) -> bool {
        matches!((self, everything_is_on), (Self::Yes, _) | (Self::Optional, true))
    }
}

/// The features that `version` defines.
pub(super) fn column(version: &str) -> BTreeMap<&'static str, Support> {
    let mut rows = PAGE
        .lines()
        .skip_while(|line| !line.starts_with("| Feature |"))
        .take_while(|line| line.starts_with('|'))
        .map(|line| line.split('|').skip(1).map(str::trim).collect::<Vec<_>>());
    let at = rows.next().unwrap().iter().position(|&title| title == version).unwrap();
    let read = |row: Vec<&'static str>| {
        let support = match row[at] {
            "yes" => Support::Yes,
            "optional" => Support::Optional,
            "undefined" => return None,
            other => panic!("{other:?} in the row {row:?}"),
        };
        Some((row[0].trim_matches('`'), support))
    };
    rows.skip(1).filter_map(read).collect()
}
