//! What a collective is, from PyTorch's arguments, RCCL's, or a name.

use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use serde_json::Value;

use crate::base::error::Result;
use crate::base::memory::room_for_tree;
use crate::trace::Reader;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Operation {
    AllReduce,
    AllGather,
    ReduceScatter,
    AllToAll,
    Broadcast,
    Reduce,
    Send,
    Receive,
}

/// A name in lower case, without what joins its words.
fn letters(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase()).collect()
}

impl Operation {
    pub fn name(self) -> &'static str {
        match self {
            Self::AllReduce => "all_reduce",
            Self::AllGather => "all_gather",
            Self::ReduceScatter => "reduce_scatter",
            Self::AllToAll => "all_to_all",
            Self::Broadcast => "broadcast",
            Self::Reduce => "reduce",
            Self::Send => "send",
            Self::Receive => "recv",
        }
    }

    /// By the words that mean the same wherever they are in a name.
    fn mentioned(letters: &str) -> Option<Self> {
        let words = [
            ("allreduce", Self::AllReduce),
            ("reducescatter", Self::ReduceScatter),
            ("allgather", Self::AllGather),
            ("alltoall", Self::AllToAll),
            ("all2all", Self::AllToAll),
            ("broadcast", Self::Broadcast),
            ("bcast", Self::Broadcast),
        ];
        words.into_iter().find(|(word, _)| letters.contains(word)).map(|(_, operation)| operation)
    }

    /// From such as `ncclAllReduce`, `nccl:send 0->1` or `_allgather_base`.
    pub(super) fn of_call(name: &str) -> Option<Self> {
        let letters = letters(name);
        let bare = letters.trim_start_matches("nccl").trim_end_matches(char::is_numeric);
        Self::mentioned(bare).or(match bare {
            "reduce" | "reduceoop" => Some(Self::Reduce),
            "send" => Some(Self::Send),
            "recv" => Some(Self::Receive),
            _ => None,
        })
    }

    /// None for RCCL's `Generic` and `SendRecv` kernels, which serve many operations.
    pub(super) fn of_kernel(name: &str) -> Option<Self> {
        let letters = letters(name);
        Self::mentioned(&letters).or(match () {
            () if letters.contains("crossdevicereduce") => Some(Self::AllReduce),
            () if letters.contains("kernelreduce") => Some(Self::Reduce),
            () => None,
        })
    }

    pub(super) fn is_point_to_point(self) -> bool {
        matches!(self, Self::Send | Self::Receive)
    }

    /// Whether some ranks can be done before others have joined.
    pub(super) fn has_root(self) -> bool {
        matches!(self, Self::Broadcast | Self::Reduce)
    }

    /// What makes a rate comparable with a link's, as in rccl-tests.
    pub(super) fn bus_factor(self, ranks: i64) -> f64 {
        let others = (ranks - 1) as f64 / ranks as f64;
        match self {
            Self::AllReduce => 2.0 * others,
            Self::AllGather | Self::ReduceScatter | Self::AllToAll => others,
            Self::Broadcast | Self::Reduce | Self::Send | Self::Receive => 1.0,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Group {
    pub name: Arc<str>,
    /// A hash of its list of ranks. The groups that one split makes can share a name.
    members: u64,
}

#[derive(Clone, Default)]
pub struct Description {
    pub operation: Option<Operation>,
    pub group: Option<Group>,
    pub ranks: Option<i64>,
    /// A hash of RCCL's handle, which means something only in its own process.
    pub communicator: Option<u64>,
    pub(super) size: Option<i64>,
    /// RCCL's calls count one rank's share of what is gathered, scattered or exchanged.
    pub(super) is_from_rccl: bool,
}

impl Description {
    /// The larger of input and output.
    pub fn bytes(&self, ranks: Option<i64>) -> Option<i64> {
        use Operation::{AllGather, AllToAll, ReduceScatter};
        match self.operation {
            Some(AllGather | ReduceScatter | AllToAll) if self.is_from_rccl => {
                self.size?.checked_mul(ranks?)
            }
            None if self.is_from_rccl => None,
            _ => self.size,
        }
    }

    /// Takes the place of this one if it says at least as much.
    pub fn improve(&mut self, other: &Self) {
        let worth = |it: &Self| (it.group.is_some(), it.size.is_some(), it.operation.is_some());
        let operation = self.operation.or(other.operation);
        if worth(other) >= worth(self) {
            *self = other.clone();
        }
        self.operation = self.operation.or(operation);
    }

    fn of_pytorch(arguments: &Value, name: &str) -> Self {
        let elements = count(&arguments["In msg nelems"]).max(count(&arguments["Out msg nelems"]));
        let group = text(&arguments["Process Group Name"]).filter(|name| !name.is_empty());
        let members = hash(&arguments["Process Group Ranks"]).unwrap_or(0);
        Self {
            operation: Operation::of_call(name),
            group: group.map(|name| Group { name: name.into(), members }),
            ranks: count(&arguments["Group size"]).filter(|ranks| *ranks > 0),
            size: size(elements, &arguments["dtype"]),
            ..Self::default()
        }
    }

    fn of_rccl(arguments: &Value) -> Self {
        let elements = ["count", "sendcount", "recvcount"].map(|key| count(&arguments[key]));
        Self {
            communicator: hash(&arguments["comm"]),
            size: size(elements.into_iter().flatten().next(), &arguments["datatype"]),
            is_from_rccl: true,
            ..Self::default()
        }
    }
}

fn text(value: &Value) -> Option<String> {
    (!value.is_null()).then(|| value.as_str().map_or_else(|| value.to_string(), String::from))
}

fn hash(value: &Value) -> Option<u64> {
    text(value).map(|text| FixedState::default().hash_one(text))
}

fn count(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok()).filter(|count| *count >= 0)
}

/// The type is PyTorch's name, or RCCL's name or number.
fn size(elements: Option<i64>, data_type: &Value) -> Option<i64> {
    const BY_NUMBER: [i64; 12] = [1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1];
    if let Some(number) = count(data_type) {
        return elements?.checked_mul(*BY_NUMBER.get(usize::try_from(number).ok()?)?);
    }
    elements?.checked_mul(match letters(data_type.as_str()?).trim_start_matches("nccl") {
        "byte" | "char" | "bool" | "int8" | "uint8" | "qint8" | "quint8" => 1,
        name if ["float8", "fp8", "float4"].iter().any(|start| name.starts_with(start)) => 1,
        "half" | "float16" | "bfloat16" | "short" | "int16" | "uint16" => 2,
        "float" | "float32" | "int" | "int32" | "uint32" | "qint32" | "complexhalf" => 4,
        "double" | "float64" | "long" | "int64" | "uint64" | "complexfloat" => 8,
        "complexdouble" => 16,
        _ => return None,
    })
}

/// Parses the arguments of a process, each once.
pub struct Descriptions<'a> {
    reader: &'a Reader,
    known: HashMap<i64, Description>,
}

impl<'a> Descriptions<'a> {
    pub fn new(reader: &'a Reader) -> Self {
        Self { reader, known: HashMap::default() }
    }

    /// For a value of `Field::Arguments`.
    pub fn of_arguments(&mut self, key: Option<i64>) -> Result<Description> {
        let Some(key) = key else { return Ok(Description::default()) };
        if let Some(known) = self.known.get(&key) {
            return Ok(known.clone());
        }
        self.reader.workers.advance(0)?;
        let text = self.reader.source.arguments(key)?;
        room_for_tree(text.as_deref().unwrap_or_default().as_bytes())?;
        let arguments: Value =
            text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let description = match arguments["Collective name"].as_str() {
            Some(name) => Description::of_pytorch(&arguments, name),
            None => Description::of_rccl(&arguments),
        };
        self.known.try_reserve(1)?;
        self.known.insert(key, description.clone());
        Ok(description)
    }
}
