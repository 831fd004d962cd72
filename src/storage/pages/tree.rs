//! The interior of a table's b-tree: which leaves it has.

use super::file::{Pages, damaged, header_offset, u16_at, u32_at, varint};
use crate::base::error::Result;
use crate::base::memory::Grow;

const INTERIOR: u8 = 5;
/// SQLite's own limit.
const DEEPEST: usize = 20;

/// A page, and the largest rowid that it may hold. Its rowids are above the previous leaf's.
#[derive(Clone, Copy)]
pub struct Leaf {
    pub(super) page: u32,
    pub(super) last_rowid: i64,
}

/// The leaves of the table at `root`, in rowid order. Reads one level of the tree at a time.
pub fn leaves(pages: &Pages, root: u32) -> Result<Vec<Leaf>> {
    let mut level = vec![Leaf { page: root, last_rowid: i64::MAX }];
    let mut buffer = Vec::new();
    for _ in 0..DEEPEST {
        let mut children = Vec::new();
        for (index, &parent) in level.iter().enumerate() {
            pages.read(parent.page, 1, &mut buffer)?;
            let bytes = &buffer[..pages.usable];
            match (bytes[header_offset(parent.page)], index) {
                (INTERIOR, _) => add_children(bytes, parent, &mut children)?,
                // All leaves are at one depth. Whether they are leaves is checked as they are read.
                (_, 0) => return Ok(level),
                _ => return Err(damaged(parent.page, "it is no interior page of a table")),
            }
            if children.len() > pages.count as usize {
                return Err(damaged(root, "its tree has more pages than the file"));
            }
        }
        level = children;
    }
    Err(damaged(root, "its tree has a cycle"))
}

fn add_children(bytes: &[u8], parent: Leaf, children: &mut Vec<Leaf>) -> Result<()> {
    let header = header_offset(parent.page);
    let cells = u16_at(bytes, header + 3).unwrap_or(0);
    let child = |index: usize| {
        if index == cells {
            return Some(Leaf { page: u32_at(bytes, header + 8)?, ..parent });
        }
        let cell = u16_at(bytes, header + 12 + 2 * index)?;
        Some(Leaf {
            page: u32_at(bytes, cell)?,
            last_rowid: varint(bytes, &mut (cell + 4))? as i64,
        })
    };
    for index in 0..=cells {
        let is_in_order =
            |child: &Leaf| children.last().is_none_or(|last| last.last_rowid <= child.last_rowid);
        let child = child(index).filter(is_in_order);
        children
            .try_push(child.ok_or_else(|| damaged(parent.page, "its keys are out of order"))?)?;
    }
    Ok(())
}
