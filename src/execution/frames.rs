//! The Python frames and modules that were open at a moment.

use std::sync::Arc;

use foldhash::HashMap;

use super::tree::{self, Nesting, Tree};
use crate::base::error::Result;
use crate::base::memory::{Tally, try_collect};
use crate::trace::{Label, LabelId, Reader};

const MODULE: &str = "nn.Module: ";

/// The top of PyTorch and what it brings along, and the modules of the standard library that
/// programs run under.
const LIBRARIES: &str = "torch functorch torchgen triton _weakrefset abc asyncio bdb cProfile \
    collections concurrent contextlib contextvars copy dataclasses enum functools importlib inspect \
    json logging multiprocessing os pdb pickle pkgutil profile queue random re runpy selectors \
    socket socketserver subprocess threading traceback types typing unittest warnings weakref";

/// What is told of one stack of frames. Equal stacks share one.
#[derive(Default, PartialEq)]
pub struct Stack {
    pub modules: Option<Arc<str>>,
    pub frames: Option<Arc<str>>,
    /// The innermost frame of the user's own code, or of a library other than PyTorch.
    pub user_frame: Option<Arc<str>>,
}

pub struct Frames {
    nesting: Nesting,
    stacks: HashMap<Vec<LabelId>, Arc<Stack>>,
    tally: Tally,
}

fn name(label: &Label) -> &str {
    label.name.as_deref().unwrap_or_default()
}

/// `Linear_0` for the frame of a module's call.
pub fn module_name(frame: &str) -> Option<&str> {
    frame.strip_prefix(MODULE)
}

impl Frames {
    pub fn read(reader: &Reader) -> Result<Self> {
        let tree = Tree::frames(reader)?;
        let (stacks, tally) = Default::default();
        Ok(Self { nesting: tree.nesting(tree.select(|_| true)?)?, stacks, tally })
    }

    /// The stack of a thread, a value of `Field::Thread`.
    pub fn at(&mut self, thread: Option<i64>, time: i64) -> Result<Arc<Stack>> {
        let tree = &self.nesting.tree;
        let labels = try_collect(self.nesting.at(thread, time).map(|node| tree[node].label))?;
        if let Some(known) = self.stacks.get(&labels) {
            return Ok(known.clone());
        }
        let names = || labels.iter().map(|label| name(&tree.labels[*label as usize]));
        let stack = Arc::new(Stack {
            modules: tree::path(names().filter_map(module_name))?.map(Arc::from),
            frames: tree::path(names())?.map(Arc::from),
            user_frame: names().find(|name| is_users(name)).map(Arc::from),
        });
        self.tally.add(2 * stack.frames.as_ref().map_or(0, |frames| frames.len()))?;
        self.stacks.try_reserve(1)?;
        Ok(self.stacks.entry(labels).or_insert(stack).clone())
    }

    /// Whether a module, or checkpointing's own function, was entered since a time and is open.
    pub fn runs_forward(&self, thread: Option<i64>, since: i64, time: i64) -> bool {
        let tree = &self.nesting.tree;
        let inner =
            self.nesting.at(thread, time).take_while(|node| since <= tree[*node].span.start);
        let is_forward = |name: &str| name.starts_with(MODULE) || name.ends_with(": recompute_fn");
        inner.map(|node| name(tree.label(node))).any(is_forward)
    }
}

/// A frame is named as in `torch/nn/modules/linear.py(124): forward`, with its file's path mostly
/// from an entry of `sys.path`. Built-in functions and modules have no file.
fn is_users(frame: &str) -> bool {
    let Some((file, _)) = frame.rsplit_once("): ").and_then(|(place, _)| place.rsplit_once('('))
    else {
        return false;
    };
    let installed = file.rsplit_once("-packages/").map(|(_, rest)| rest);
    let top = installed.unwrap_or(file).split('/').next().unwrap_or_default();
    let is_generated = file.contains("torchinductor_")
        || ["<frozen", "<string>", "<eval_with_key>"].iter().any(|start| file.starts_with(start));
    let is_standard = installed.is_none() && file.contains("/lib/python3");
    let is_library = LIBRARIES.split_whitespace().any(|name| name == top.trim_end_matches(".py"));
    !(is_generated || is_standard || is_library)
}
