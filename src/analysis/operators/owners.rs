//! Which of the operators around a launch its kernel counts for.

use super::models::{Family, Model};

/// What the choice needs of an operator.
#[derive(Clone, Copy)]
pub struct Candidate<'a> {
    pub name: &'a str,
    pub model: Option<&'static Model>,
}

/// Its position among those from the inside out: the outermost with a model, or else the innermost.
pub fn choose<'a>(outwards: impl Iterator<Item = Candidate<'a>>) -> Option<usize> {
    let (mut chosen, mut family, mut inner) = (None, None::<Family>, "");
    // Under autocast an operator casts its inputs, and then calls itself with the types that count.
    for (at, it) in outwards.take_while(|it| it.name != "aten::to").enumerate() {
        let owns = |model: &Model| {
            it.name != inner
                && !model.has("alone")
                && (!model.has("wraps") || family == Some(model.family))
        };
        if at == 0 || it.model.is_some_and(owns) {
            (chosen, family) = (Some(at), it.model.map(|model| model.family));
        }
        inner = it.name;
    }
    chosen
}
