//! What the text of a call's arguments says of the work that it launched.

use memchr::memmem;

use crate::trace::Field;

/// The text after a name, as in `sizeBytes(64) kind(1)`.
fn after<'a>(text: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let is_whole = |at: &usize| {
        text.get(at + name.len()) == Some(&b'(')
            && !text[..*at].last().is_some_and(u8::is_ascii_alphanumeric)
    };
    memmem::find_iter(text, name.as_bytes()).find(is_whole).map(|at| &text[at + name.len() + 1..])
}

pub fn number(text: &[u8], name: &str) -> Option<i64> {
    let digits = after(text, name)?.split(|byte| b")}".contains(byte)).next()?;
    str::from_utf8(digits).ok()?.parse().ok()
}

/// Three numbers, as in `dimBlocks({z(1) y(1) x(256})` or `blockDimX(256) blockDimY(1) ...`.
fn axes(text: &[u8], name: &str) -> Option<[i64; 3]> {
    let [x, y, z] = match after(text, name) {
        Some(rest) => ["x", "y", "z"].map(|axis| number(rest, axis)),
        None => ["X", "Y", "Z"].map(|axis| number(text, &[name, axis].concat())),
    };
    Some([x?, y?, z?])
}

/// The names of a grid and a workgroup, and whether that grid is in work-items.
const SHAPES: [(&str, &str, bool); 3] = [
    ("numBlocks", "dimBlocks", false),
    ("gridDim", "blockDim", false),
    ("globalWorkSize", "localWorkSize", true),
];

pub const FIELDS: [Field; 8] = [
    Field::GridX,
    Field::GridY,
    Field::GridZ,
    Field::WorkgroupX,
    Field::WorkgroupY,
    Field::WorkgroupZ,
    Field::LdsBytes,
    Field::Bytes,
];

/// In the order of `FIELDS`. None if the call says nothing of any.
pub fn of_work(text: &[u8]) -> Option<[Option<i64>; FIELDS.len()]> {
    let mut fields = [None; FIELDS.len()];
    if let Some(bytes) = number(text, "sizeBytes") {
        fields[7] = Some(bytes);
        return Some(fields);
    }
    fields[6] = Some(number(text, "sharedMemBytes")?);
    let shape = SHAPES.iter().find_map(|(grid, size, is_in_items)| {
        Some((axes(text, grid)?, axes(text, size)?, is_in_items))
    });
    for (axis, (grid, size, is_in_items)) in
        shape.iter().flat_map(|it| (0..3).map(move |axis| (axis, it)))
    {
        fields[axis] = grid[axis].checked_mul(if **is_in_items { 1 } else { size[axis] });
        fields[3 + axis] = Some(size[axis]);
    }
    Some(fields)
}
