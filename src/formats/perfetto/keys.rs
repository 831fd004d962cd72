//! What each annotation holds, under the names of all writers.

use crate::formats::call_arguments::KEPT;
use crate::trace::Field;

#[derive(Clone, Copy)]
pub enum Key {
    End,
    /// For any event.
    Common(Field),
    /// For GPU work. A call's argument of the same name means something else.
    Number(Field),
    Agent(Field),
    Shape([Field; 3]),
    /// rocprofv3 writes a number, and `rocpd convert` a text.
    Kind,
    Argument,
    Other,
}

impl Key {
    pub fn of(name: &[u8]) -> Self {
        match name {
            b"end_ns" => Self::End,
            b"tid" => Self::Common(Field::Thread),
            b"corr_id" => Self::Common(Field::Launch),
            b"stream_ID" | b"stream_id" => Self::Common(Field::Stream),
            b"queue" => Self::Number(Field::Queue),
            b"dispatch_id" => Self::Number(Field::DispatchId),
            b"copy_bytes" => Self::Number(Field::Bytes),
            b"private_segment_size" | b"Scratch_Size" => Self::Number(Field::ScratchBytes),
            b"group_segment_size" | b"LDS_Block_Size" => Self::Number(Field::LdsBytes),
            b"VGPR_Count" => Self::Number(Field::Vgprs),
            b"Accum_VGPR_Count" => Self::Number(Field::AccumVgprs),
            b"SGPR_Count" => Self::Number(Field::Sgprs),
            b"agent" | b"node_id" | b"dst_agent" | b"device" => Self::Agent(Field::Agent),
            b"src_agent" => Self::Agent(Field::SourceAgent),
            b"grid_size" => Self::Shape(Field::GRID),
            b"workgroup_size" => Self::Shape(Field::WORKGROUP),
            b"kind" => Self::Kind,
            _ if KEPT.iter().any(|kept| kept.as_bytes() == name) => Self::Argument,
            _ => Self::Other,
        }
    }
}
