//! Fixed-size blocks, chained into byte streams.
//!
//! A chain gains its next block as soon as the last one is full, so the position after any byte
//! always exists. A reader can therefore keep its place at the end of a log that is still growing.

use bytemuck::{Pod, Zeroable};

use super::{Memory, Store};
use crate::json::Out;

pub(super) const BLOCK: usize = 128;
/// The rest of a block is the position of the next one.
pub(super) const PAYLOAD: usize = BLOCK - size_of::<Pos>();

/// A byte's place among the blocks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C, packed)]
pub(crate) struct Pos(u32);

impl Pos {
    /// Blocks are numbered from 1.
    pub(crate) const NONE: Self = Self(0);

    pub(crate) fn some(self) -> Option<Self> {
        (self != Self::NONE).then_some(self)
    }

    const fn offset(self) -> usize {
        self.0 as usize % BLOCK
    }

    /// `len` bytes on, which must leave it in the same block.
    pub(super) const fn within_block(self, len: usize) -> Self {
        Self(self.0 + len as u32)
    }

    /// How many blocks a chain that ends here gains from `len` more bytes.
    pub(super) fn blocks_for(self, len: usize) -> u32 {
        (self.offset().saturating_add(len) / PAYLOAD).try_into().unwrap_or(u32::MAX)
    }
}

pub(super) struct Blocks {
    start: usize,
    pub(super) count: u32,
    /// How many blocks have ever been used.
    touched: u32,
    free: Pos,
}

impl Blocks {
    pub(super) fn new(start: usize, len: usize) -> Self {
        let addressable = u32::MAX as usize / BLOCK - 1;
        Self { start, count: (len / BLOCK).min(addressable) as u32, touched: 0, free: Pos::NONE }
    }

    fn address(&self, pos: Pos) -> usize {
        self.start + pos.0 as usize - BLOCK
    }

    fn link_address(&self, pos: Pos) -> usize {
        self.address(pos) - pos.offset() + PAYLOAD
    }
}

/// Whether so many bytes at `pos` begin with a whole block, which is a few moves and no call.
const fn fills_block(pos: Pos, len: usize) -> bool {
    crate::HAS_FLASH_TO_SPARE && len >= PAYLOAD && pos.offset() == 0
}

impl<M: Memory> Store<M> {
    /// The caller has already accounted for the block, so there is one.
    pub(super) fn take_block(&mut self) -> Pos {
        let block = match self.blocks.free.some() {
            Some(block) => {
                self.blocks.free = self.link(block);
                block
            }
            None => {
                debug_assert!(self.blocks.touched < self.blocks.count);
                self.blocks.touched += 1;
                Pos(self.blocks.touched * BLOCK as u32)
            }
        };
        self.set_link(block, Pos::NONE);
        block
    }

    pub(super) fn free_chain(&mut self, head: Pos, tail: Pos) {
        self.set_link(tail, self.blocks.free);
        self.blocks.free = head;
    }

    /// Ends the chain at `at` instead of `tail`, and returns how many blocks that frees.
    pub(super) fn truncate(&mut self, at: Pos, tail: Pos) -> u32 {
        let Some(rest) = self.link(at).some() else { return 0 };
        let freed = core::iter::successors(Some(rest), |&block| self.link(block).some()).count();
        self.free_chain(rest, tail);
        self.set_link(at, Pos::NONE);
        freed as u32
    }

    #[inline]
    fn link(&self, pos: Pos) -> Pos {
        let at = self.blocks.link_address(pos);
        *bytemuck::from_bytes(&self.memory.as_ref()[at..at + size_of::<Pos>()])
    }

    #[inline]
    fn set_link(&mut self, pos: Pos, next: Pos) {
        let at = self.blocks.link_address(pos);
        self.memory.as_mut()[at..at + size_of::<Pos>()].copy_from_slice(bytemuck::bytes_of(&next));
    }

    /// Writes at `pos` and moves it on, extending the chain if that is its end.
    #[inline]
    pub(super) fn put(&mut self, pos: &mut Pos, bytes: &[u8]) {
        if !crate::HAS_FLASH_TO_SPARE || pos.offset() + bytes.len() >= PAYLOAD {
            return self.put_across_blocks(pos, bytes);
        }
        let at = self.blocks.address(*pos);
        self.memory.as_mut()[at..at + bytes.len()].copy_from_slice(bytes);
        *pos = pos.within_block(bytes.len());
    }

    #[inline(never)]
    fn put_across_blocks(&mut self, pos: &mut Pos, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            if fills_block(*pos, bytes.len()) {
                let wholes;
                (wholes, bytes) = bytes.as_chunks();
                *pos = self.put_blocks(*pos, wholes);
                continue;
            }
            let room = PAYLOAD - pos.offset();
            let (piece, rest) = bytes.split_at(room.min(bytes.len()));
            let at = self.blocks.address(*pos);
            self.memory.as_mut()[at..at + piece.len()].copy_from_slice(piece);
            *pos =
                if piece.len() < room { pos.within_block(piece.len()) } else { self.after(*pos) };
            bytes = rest;
        }
    }

    /// Returns the position after them.
    fn put_blocks(&mut self, mut pos: Pos, wholes: &[[u8; PAYLOAD]]) -> Pos {
        for whole in wholes {
            let at = self.blocks.address(pos);
            self.memory.as_mut()[at..at + PAYLOAD].copy_from_slice(whole);
            pos = self.after(pos);
        }
        pos
    }

    /// The next block, which is added if the chain ends here.
    #[inline(always)]
    fn after(&mut self, pos: Pos) -> Pos {
        if let Some(next) = self.link(pos).some() {
            return next;
        }
        let next = self.take_block();
        self.set_link(pos, next);
        next
    }

    /// Up to `most` bytes that lie together at `pos`, which moves past them.
    #[inline]
    fn stretch(&self, pos: &mut Pos, most: usize) -> &[u8] {
        let room = PAYLOAD - pos.offset();
        let (at, len) = (self.blocks.address(*pos), room.min(most));
        *pos = if len < room { pos.within_block(len) } else { self.link(*pos) };
        &self.memory.as_ref()[at..at + len]
    }

    #[inline]
    pub(crate) fn copy(&self, pos: &mut Pos, buffer: &mut [u8]) {
        let mut filled = 0;
        while filled < buffer.len() {
            let rest = &mut buffer[filled..];
            if fills_block(*pos, rest.len()) {
                let wholes = rest.as_chunks_mut().0;
                *pos = self.copy_blocks(*pos, wholes);
                filled += wholes.as_flattened().len();
                continue;
            }
            let piece = self.stretch(pos, rest.len());
            rest[..piece.len()].copy_from_slice(piece);
            filled += piece.len();
        }
    }

    /// Returns the position after them.
    #[inline(never)]
    fn copy_blocks(&self, mut pos: Pos, wholes: &mut [[u8; PAYLOAD]]) -> Pos {
        for whole in wholes {
            let at = self.blocks.address(pos);
            let (payload, link) = self.memory.as_ref()[at..at + BLOCK].split_at(PAYLOAD);
            whole.copy_from_slice(payload);
            pos = *bytemuck::from_bytes(link);
        }
        pos
    }

    pub(crate) fn skip(&self, pos: &mut Pos, mut len: usize) {
        while len > 0 {
            len -= self.stretch(pos, len).len();
        }
    }

    pub(crate) fn pass(&self, pos: &mut Pos, mut len: usize, out: Out<'_>) {
        while len > 0 {
            let piece = self.stretch(pos, len);
            out(piece);
            len -= piece.len();
        }
    }

    /// The bytes at `pos`, if they and the next are in one block.
    #[inline]
    pub(super) fn peek<const N: usize>(&self, pos: Pos) -> Option<&[u8; N]> {
        let bytes = self.memory.as_ref().get(self.blocks.address(pos)..)?;
        bytes.first_chunk().filter(|_| pos.offset() + N < PAYLOAD)
    }

    #[inline]
    pub(crate) fn get<T: Pod>(&self, pos: &mut Pos) -> T {
        let mut value = T::zeroed();
        if pos.offset() + size_of::<T>() < PAYLOAD {
            // With the length known here, this is a few moves and no call.
            let at = self.blocks.address(*pos);
            bytemuck::bytes_of_mut(&mut value)
                .copy_from_slice(&self.memory.as_ref()[at..at + size_of::<T>()]);
            *pos = pos.within_block(size_of::<T>());
        } else {
            self.copy_across_blocks(pos, bytemuck::bytes_of_mut(&mut value));
        }
        value
    }

    /// Kept apart, so that the usual case is small enough to inline.
    #[cfg_attr(feature = "boxed", inline(never))]
    fn copy_across_blocks(&self, pos: &mut Pos, buffer: &mut [u8]) {
        self.copy(pos, buffer);
    }

    /// Like [`put`](Self::put). With the length known here, it is a few moves and no call.
    #[inline]
    pub(super) fn set<T: Pod>(&mut self, pos: &mut Pos, value: &T) {
        if pos.offset() + size_of::<T>() >= PAYLOAD {
            return self.put_across_blocks(pos, bytemuck::bytes_of(value));
        }
        let at = self.blocks.address(*pos);
        self.memory.as_mut()[at..at + size_of::<T>()].copy_from_slice(bytemuck::bytes_of(value));
        *pos = pos.within_block(size_of::<T>());
    }

    /// Changes a value that is already written.
    pub(crate) fn patch<T: Pod>(&mut self, mut pos: Pos, change: impl FnOnce(&mut T)) {
        let mut value = self.get(&mut { pos });
        change(&mut value);
        self.set(&mut pos, &value);
    }
}
