//! The host's side of a collective: RCCL's call, or PyTorch's operator or range, around a launch.

use foldhash::HashMap;

use super::description::{Description, Descriptions, Operation};
use super::recorded::Kernel;
use crate::base::error::Result;
use crate::execution::launchers::Launchers;
use crate::execution::tree::{Nesting, NodeId, Tree};
use crate::trace::{Field, Label, Reader};

/// An operator, a range, a call and the end of a group can all be around one launch.
const MOST_NESTED: usize = 4;

#[derive(Clone, Copy)]
enum Role {
    /// With the operation that its name gives.
    Collective(Option<Operation>),
    GroupStart,
    /// RCCL launches the kernels of all calls since the start only here.
    GroupEnd,
}

impl Role {
    fn of(label: &Label) -> Option<Self> {
        match label.name.as_deref()? {
            "record_param_comms" => Some(Self::Collective(None)),
            "ncclGroupStart" => Some(Self::GroupStart),
            "ncclGroupEnd" => Some(Self::GroupEnd),
            name if name.starts_with("nccl") => {
                Some(Self::Collective(Some(Operation::of_call(name)?)))
            }
            _ => None,
        }
    }
}

/// Adds to each kernel what was open on its thread when it was launched.
pub fn describe(
    reader: &Reader,
    mut kernels: Vec<&mut Kernel>,
    descriptions: &mut Descriptions,
) -> Result<()> {
    kernels.retain(|kernel| kernel.launch_id.is_some());
    if kernels.is_empty() {
        return Ok(());
    }
    let launchers = Launchers::read(reader)?;
    let calls =
        launchers.tree.nesting(launchers.tree.select(|label| Role::of(label).is_some())?)?;
    let described = read(reader, &calls, descriptions)?;
    for kernel in kernels {
        let Some(launcher) = launchers.of(reader, kernel.launch_id)? else { continue };
        let around: Vec<_> = calls.around(launcher).take(MOST_NESTED).collect();
        around.iter().rev().for_each(|call| kernel.description.improve(&described[call]));
    }
    Ok(())
}

fn read(
    reader: &Reader,
    calls: &Nesting,
    descriptions: &mut Descriptions,
) -> Result<HashMap<NodeId, Description>> {
    let (tree, mut described) = (&calls.tree, HashMap::default());
    let (mut thread, mut depth, mut grouped) = (None, 0usize, None::<Description>);
    // The keys of the ranges' arguments and of the calls'.
    let mut keys = [None, None];
    for (id, call) in tree.iter().filter(|(_, node)| calls.has(node)) {
        if thread.replace(call.thread) != Some(call.thread) {
            (depth, grouped) = (0, None);
        }
        let description = match Role::of(tree.label(id)) {
            Some(Role::Collective(operation)) => {
                let keys = match &mut keys[usize::from(tree.is_call(call))] {
                    Some(keys) => keys,
                    unread => {
                        unread.insert(Tree::field(reader, Field::Arguments, tree.is_call(call))?)
                    }
                };
                let own = descriptions.of_arguments(keys.of(call.id))?;
                let own = Description { operation: own.operation.or(operation), ..own };
                if depth > 0 && operation.is_some() {
                    grouped = Some(together(grouped, &own));
                }
                own
            }
            Some(Role::GroupEnd) => {
                depth = depth.saturating_sub(1);
                grouped.take_if(|_| depth == 0).unwrap_or_default()
            }
            _ => {
                depth += 1;
                Description::default()
            }
        };
        described.try_reserve(1)?;
        described.insert(id, description);
    }
    Ok(described)
}

/// How several calls were shared out among kernels is not recorded, so their size is unknown.
fn together(earlier: Option<Description>, next: &Description) -> Description {
    let Some(earlier) = earlier else { return next.clone() };
    let operation = earlier.operation.filter(|own| Some(*own) == next.operation);
    Description { operation, ..Description::default() }
}
