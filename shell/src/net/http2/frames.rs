//! Where HTTP/2's frames begin, and what each is reckoned to cost. Only h2 reads what they say.

/// What may be spent in one turn. A byte of payload costs one.
pub(super) const TURN: usize = 16 * 1024;
/// How many requests one turn can bring.
pub(crate) const HEADS_PER_TURN: usize = 4;
const PER_FRAME: usize = 128;

const FRAME_HEAD: usize = 9;
const HEADERS: u8 = 1;

#[derive(Default)]
pub(super) struct Frames {
    /// What has come of the next frame's head.
    head: [u8; FRAME_HEAD],
    filled: usize,
    /// What must pass before that.
    payload: usize,
}

impl Frames {
    /// For bytes that start with something else.
    pub(super) fn after(preface: usize) -> Self {
        Self { payload: preface, ..Self::default() }
    }

    /// Passes over as many of `bytes` as the turn can pay for, and says how many.
    pub(super) fn pass(&mut self, bytes: &[u8], spent: &mut usize) -> usize {
        let mut rest = bytes;
        while !rest.is_empty() && *spent < TURN {
            if self.payload > 0 {
                let len = self.payload.min(rest.len()).min(TURN - *spent);
                (self.payload, *spent, rest) = (self.payload - len, *spent + len, &rest[len..]);
                continue;
            }
            let (more, after) = rest.split_at(rest.len().min(FRAME_HEAD - self.filled));
            self.head[self.filled..][..more.len()].copy_from_slice(more);
            (self.filled, rest) = ((self.filled + more.len()) % FRAME_HEAD, after);
            if let (0, [high, middle, low, kind, ..]) = (self.filled, self.head) {
                self.payload = u32::from_be_bytes([0, high, middle, low]) as usize;
                *spent += if kind == HEADERS { TURN / HEADS_PER_TURN } else { PER_FRAME };
            }
        }
        bytes.len() - rest.len()
    }
}
