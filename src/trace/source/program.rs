//! The part of a recorded command that can be passed on. Its arguments may hold secrets.

use shlex::Shlex;

/// What commonly follows a variable, with arguments that are no options.
const LAUNCHERS: [&str; 9] =
    ["python", "torchrun", "accelerate", "deepspeed", "vllm", "mpirun", "mpiexec", "srun", "bash"];

fn file_name(word: &str) -> &str {
    word.rsplit('/').next().unwrap_or(word)
}

/// The name of a command's program, without its folder. None if that is not sure.
pub fn program(command: &str) -> Option<String> {
    let command = command.replace('\0', " ");
    let (mut words, mut follows_variable) = (Shlex::new(&command).peekable(), false);
    let word = loop {
        let word = words.next()?;
        let is_env = file_name(&word) == "env";
        if word.split_once('=').is_some_and(|(name, _)| !name.contains(['-', '/', ' '])) {
            follows_variable = true;
        } else if !is_env || words.peek().is_none_or(|next| next.starts_with('-')) {
            break word;
        }
    };
    let name = file_name(&word);
    // A word with a space may be a whole command in one pair of quotes.
    let is_name = !word.starts_with('-')
        && !word.contains("://")
        && !word.contains(char::is_whitespace)
        && !name.is_empty()
        && name.chars().all(|letter| letter.is_alphanumeric() || "._+-:".contains(letter));
    // Profilers join the words with no quotes, so this one may be the rest of the variable's value.
    let is_sure = !follows_variable
        || ["/", "./", "../"].iter().any(|start| word.starts_with(start))
        || LAUNCHERS.contains(&name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.'))
        || words.next().is_none_or(|next| next.starts_with('-'));
    (is_name && is_sure).then(|| name.into())
}
