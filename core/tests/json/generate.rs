//! Seeded JSON, spelled in every way that the grammar allows.

use fastrand::Rng;

const SPACES: [&str; 6] = ["", "", "", " ", "\r\n", "\t "];
const SCALARS: [&str; 10] =
    ["null", "true", "false", "0", "-0", "12", "-3.25", "1e5", "2.5E-3", "18446744073709551616"];
const STRING_PIECES: [&str; 14] = [
    "a",
    " ",
    "é",
    "😀",
    "\u{7f}",
    "{[,:]}",
    "\\\"",
    "\\\\",
    "\\/",
    "\\b\\f\\n\\r\\t",
    "\\u0000",
    "\\u00E9",
    "\\ud83d\\uDE00",
    "a stretch that is longer than the thirty-two bytes which are read by the word",
];
const NOISE: &[u8] = b"{}[],:\"\\u0dD8-+.eE tn\n\x00\x1f\x80\xc3\xff";

pub(crate) fn document(rng: &mut Rng) -> String {
    value(rng, 4)
}

fn pick(rng: &mut Rng, choices: &[&'static str]) -> &'static str {
    choices[rng.usize(..choices.len())]
}

fn value(rng: &mut Rng, depth: u32) -> String {
    let count = rng.usize(..4);
    let inner = match rng.u32(..if depth == 0 { 2 } else { 5 }) {
        0 => pick(rng, &SCALARS).to_owned(),
        1 => string(rng),
        2 => format!(
            "[{}{}]",
            (0..count).map(|_| value(rng, depth - 1)).collect::<Vec<_>>().join(","),
            pick(rng, &SPACES)
        ),
        _ => {
            let member =
                |_| format!("{}{}:{}", string(rng), pick(rng, &SPACES), value(rng, depth - 1));
            format!("{{{}}}", (0..count).map(member).collect::<Vec<_>>().join(", "))
        }
    };
    format!("{}{inner}{}", pick(rng, &SPACES), pick(rng, &SPACES))
}

fn string(rng: &mut Rng) -> String {
    format!("\"{}\"", (0..rng.usize(..5)).map(|_| pick(rng, &STRING_PIECES)).collect::<String>())
}

pub(crate) fn mutate(rng: &mut Rng, document: &[u8]) -> Vec<u8> {
    let mut bytes = document.to_vec();
    let (at, noise) = (rng.usize(..bytes.len()), NOISE[rng.usize(..NOISE.len())]);
    match rng.u32(..4) {
        0 => bytes[at] = noise,
        1 => bytes.insert(at, noise),
        2 => drop(bytes.remove(at)),
        _ => bytes.truncate(at),
    }
    bytes
}
