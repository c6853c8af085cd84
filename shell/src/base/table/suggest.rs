//! Guessing what a misspelt key was meant to be.

/// One slip is forgiven in every so many letters, and always at least one.
const LETTERS_PER_SLIP: usize = 3;

/// A complaint about an unknown key or value, in serde's words, with the nearest one that it lists.
pub(super) fn amended(message: &str) -> String {
    with_nearest(message).unwrap_or_else(|| message.to_owned())
}

fn with_nearest(message: &str) -> Option<String> {
    let (complaint, expected) = message.rsplit_once(", expected ")?;
    let written = complaint.strip_prefix("unknown ")?.split('`').nth(1)?.to_lowercase();
    let known = expected.split('`').skip(1).step_by(2);
    let (slips, meant) = known.map(|key| (strsim::osa_distance(&written, key), key)).min()?;
    (slips <= (meant.len() / LETTERS_PER_SLIP).max(1))
        .then(|| format!("{complaint}; did you mean `{meant}`?"))
}
