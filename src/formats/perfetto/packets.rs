//! From a file to its packets, in order.

use prost::Message;

use super::messages::Packet;
use crate::base::error::{Result, bail};
use crate::base::memory::Grow;
use crate::base::workers::Workers;
use crate::storage::protobuf::{Frame, damaged, merge};
use crate::storage::text::{Cut, Piece, Text, TextFile};

/// Bounds the memory of a decoded piece, however small its packets are.
const MOST_PACKETS: usize = 2048;

/// The next packet's frame, if all of the packet is there.
#[inline]
fn whole_packet(bytes: &[u8]) -> Result<Option<Frame>> {
    let Some(frame) = Frame::of(bytes)? else { return Ok(None) };
    if frame.number != 1 || !frame.is_delimited {
        bail!("expected a packet");
    }
    frame.check_size()?;
    Ok(Some(frame).filter(|frame| frame.length() <= bytes.len()))
}

/// Every packet that a tracing service wrote names its sequence.
pub fn begins_with_one(head: &[u8]) -> bool {
    let packet = |frame: Frame| Packet::decode(&head[frame.header..frame.length()]).ok();
    whole_packet(head).ok().flatten().and_then(packet).is_some_and(|it| it.sequence != 0)
}

/// A piece ends before a packet that is damaged or cut off.
fn cut(bytes: &[u8], is_at_end: bool) -> Cut {
    let mut length = 0;
    for _ in 0..MOST_PACKETS {
        match whole_packet(&bytes[length..]) {
            Ok(Some(frame)) => length += frame.length(),
            Ok(None) if !is_at_end && length == 0 => return Cut::NeedsMore,
            Ok(None) if !is_at_end => break,
            _ => return Cut::Last(length),
        }
    }
    Cut::At(length)
}

/// Each packet with its offset. Those past `count` are kept for their room.
#[derive(Default)]
struct Decoded {
    packets: Vec<(u64, Packet)>,
    count: usize,
}

/// Gives the offset of the last packet if the file ends within it.
pub fn read(
    file: &TextFile,
    workers: &Workers,
    mut visit: impl FnMut(&Packet) -> Result<()> + Send,
) -> Result<Option<u64>> {
    let decode = |Decoded { packets, count }: &mut Decoded, piece: &Piece| {
        let mut at = 0;
        *count = 0;
        while let Some(frame) = Frame::of(&piece.bytes[at..])? {
            if *count == packets.len() {
                packets.try_push(Default::default())?;
            }
            let (offset, packet) = &mut packets[*count];
            *offset = piece.offset + at as u64;
            packet.clear();
            merge(packet, &piece.bytes[at + frame.header..at + frame.length()])
                .map_err(|cause| damaged(file, *offset, cause))?;
            (at, *count) = (at + frame.length(), *count + 1);
        }
        Ok(())
    };
    let apply = |decoded: &Decoded| {
        decoded.packets[..decoded.count].iter().try_for_each(|(offset, packet)| {
            visit(packet).map_err(|cause| file.blame(cause.within(format!("byte {offset}"))))
        })
    };
    let mut text = Text::open(file)?;
    text.pieces_in_order(workers, cut, decode, apply)?;
    let (offset, rest) = (text.offset(), text.peek(1)?.0);
    match whole_packet(rest) {
        Err(cause) => Err(damaged(file, offset, cause)),
        Ok(_) if offset == 0 => Err(damaged(file, offset, "the file ends within its first packet")),
        Ok(_) => Ok((!rest.is_empty()).then_some(offset)),
    }
}
