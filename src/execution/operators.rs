//! PyTorch's operators around a launch, and their inputs.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use serde_json::{Deserializer, Value};

use super::tree::{Nesting, NodeId, Tree, Values};
use crate::base::error::Result;
use crate::base::memory::{room_for_tree, try_collect};
use crate::trace::{Field, Label, LabelId, Reader, domain};

/// In an operator's marker, before the shapes of its inputs.
const SIZES: &str = ", sizes = ";

/// An operator with its inputs. The calls that are alike share one.
#[derive(PartialEq, Eq, Hash)]
pub struct Operation {
    pub name: Arc<str>,
    /// JSON lists, with an element for each input.
    pub shapes: Option<Arc<str>>,
    pub types: Option<Arc<str>>,
    /// All that is recorded of its inputs, as a JSON object.
    pub arguments: Option<Arc<str>>,
}

pub struct Operators {
    pub nesting: Nesting,
    /// By label.
    names: Vec<Option<Arc<str>>>,
    keys: Option<Values>,
    by_ids: HashMap<(LabelId, Option<i64>), Arc<Operation>>,
    distinct: HashSet<Arc<Operation>>,
}

/// The operator that each label of a tree names, if any. Under `emit_nvtx` and rpd, PyTorch records
/// its operators as markers.
pub fn names(tree: &Tree) -> Result<Vec<Option<Arc<str>>>> {
    let is_aten = tree.select(|label| {
        label.is_marker() && label.name.as_ref().is_some_and(|name| name.starts_with("aten::"))
    })?;
    let are_marked =
        is_aten.contains(&true) && tree.nodes().iter().any(|node| is_aten[node.label as usize]);
    try_collect(tree.labels.iter().map(|label| match label.domain.as_deref()? {
        domain::OPERATORS => label.name.clone(),
        domain::MARKERS if are_marked => name_in(label.name.as_ref()?).map(Arc::from),
        _ => None,
    }))
}

pub(super) fn may_have_inputs(label: &Label) -> bool {
    label.domain.as_deref() == Some(domain::OPERATORS)
        || label.name.as_ref().is_some_and(|name| name.contains(SIZES))
}

impl Operators {
    pub fn read(reader: &Reader) -> Result<Self> {
        let tree = Tree::regions(reader)?;
        let names = names(&tree)?;
        let nesting = tree.nesting(try_collect(names.iter().map(Option::is_some))?)?;
        let (keys, by_ids, distinct) = Default::default();
        Ok(Self { nesting, names, keys, by_ids, distinct })
    }

    pub fn is_empty(&self) -> bool {
        self.names.iter().all(Option::is_none)
    }

    pub fn name(&self, node: NodeId) -> Option<&Arc<str>> {
        self.names[self.nesting.tree[node].label as usize].as_ref()
    }

    /// That of a node which is an operator.
    pub fn operation(&mut self, reader: &Reader, node: NodeId) -> Result<&Arc<Operation>> {
        let (call, label) = (&self.nesting.tree[node], self.nesting.tree.label(node));
        if self.keys.is_none() && !label.is_marker() {
            self.keys = Some(Tree::field(reader, Field::Arguments, false)?);
        }
        let key = self.keys.as_ref().filter(|_| !label.is_marker()).and_then(|it| it.of(call.id));
        let ids = (call.label, key);
        if !self.by_ids.contains_key(&ids) {
            let arguments = key.map(|key| reader.source.arguments(key)).transpose()?.flatten();
            room_for_tree(
                arguments.as_ref().or(label.name.as_ref()).map_or(&[], |text| text.as_bytes()),
            )?;
            let name = self.name(node).cloned().unwrap_or_default();
            let operation = Operation::new(name, label, arguments);
            self.distinct.try_reserve(1)?;
            self.by_ids.try_reserve(1)?;
            let operation =
                self.distinct.get(&operation).cloned().unwrap_or_else(|| operation.into());
            self.distinct.insert(operation.clone());
            self.by_ids.insert(ids, operation);
        }
        Ok(&self.by_ids[&ids])
    }
}

impl Operation {
    pub fn new(name: Arc<str>, label: &Label, arguments: Option<Arc<str>>) -> Self {
        let recorded: Value =
            arguments.as_ref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let in_message = label.name.as_deref().and_then(shapes_in);
        let json = |list: &Value| list.is_array().then(|| list.to_string().into());
        let shapes = json(in_message.as_ref().unwrap_or(&recorded["Input Dims"]));
        Self { name, shapes, types: json(&recorded["Input type"]), arguments }
    }
}

/// `aten::mm` in `aten::mm, seq = 4`.
fn name_in(message: &str) -> Option<&str> {
    let name = message.split(',').next()?.trim_end();
    let (namespace, rest) = name.split_once("::")?;
    let is_word = namespace.chars().all(|letter| letter.is_alphanumeric() || letter == '_');
    (is_word && !namespace.is_empty() && !rest.is_empty()).then_some(name)
}

/// The list in `aten::mm, seq = 4, sizes = [[2, 3], [3, 4]], input_op_ids = ...`.
fn shapes_in(message: &str) -> Option<Value> {
    let (_, rest) = message.split_once(SIZES)?;
    Deserializer::from_str(rest).into_iter().next()?.ok().filter(Value::is_array)
}
