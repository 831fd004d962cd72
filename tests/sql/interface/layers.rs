//! Imports run down the layers of `src/`, and never in a circle.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// A layer may import those after it.
const LAYERS: &str =
    "sql report analysis execution counters device formats trace storage sqlite base";

/// A path from the crate's root.
type Name = Vec<String>;

#[derive(Default)]
struct Module {
    /// Every path that it names, in a `use` or in its code.
    paths: Vec<Vec<String>>,
    /// The paths in its `pub use`s, each under the name that it gives.
    exports: BTreeMap<String, Vec<String>>,
}

/// The paths that continue `path` at the start of `tokens`, each with its last name or its alias.
fn paths_at(mut path: Vec<String>, mut tokens: &[TokenTree]) -> Vec<(String, Vec<String>)> {
    use TokenTree::{Group, Ident, Punct};
    loop {
        match tokens {
            [Ident(name), Punct(a), Punct(b), rest @ ..]
                if [a.as_char(), b.as_char()] == [':'; 2] =>
            {
                path.push(name.to_string());
                tokens = rest;
            }
            [Group(list), ..] if list.delimiter() == Delimiter::Brace => {
                let list: Vec<_> = list.stream().into_iter().collect();
                let items = list.split(|token| token.to_string() == ",");
                let items = items.filter(|item| !item.is_empty());
                return items.flat_map(|item| paths_at(path.clone(), item)).collect();
            }
            [Ident(name), rest @ ..] => {
                path.push(name.to_string());
                let alias = match rest {
                    [Ident(word), Ident(alias), ..] if word == "as" => alias,
                    _ => name,
                };
                return vec![(alias.to_string(), path)];
            }
            _ => return vec![(String::new(), path)],
        }
    }
}

fn scan(code: TokenStream, module: &mut Module) {
    let tokens: Vec<_> = code.into_iter().collect();
    let is = |at: usize, word: &str| match tokens.get(at) {
        Some(TokenTree::Group(_)) | None => false,
        Some(token) => token.to_string() == word,
    };
    let is_separator = |at: usize| is(at, ":") && is(at.wrapping_add(1), ":");
    for (at, token) in tokens.iter().enumerate() {
        let before = |count: usize| at.wrapping_sub(count);
        match token {
            _ if is_separator(before(2)) => {}
            TokenTree::Group(group) if is(before(2), "mod") => {
                // An inline module's `super` is its file.
                let mut inner = Module::default();
                scan(group.stream(), &mut inner);
                let skip = |path: Vec<String>| path[usize::from(path[0] == "super")..].to_vec();
                module.paths.extend(inner.paths.into_iter().map(skip));
            }
            TokenTree::Group(group) => scan(group.stream(), module),
            TokenTree::Ident(_) if is_separator(at + 1) => {
                let paths = paths_at(Vec::new(), &tokens[at..]);
                if is(before(1), "use") && (is(before(2), "pub") || is(before(3), "pub")) {
                    module.exports.extend(paths);
                } else {
                    module.paths.extend(paths.into_iter().map(|(_, path)| path));
                }
            }
            _ => {}
        }
    }
}

fn modules() -> BTreeMap<Name, Module> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let sources = files.filter(|file| file.extension().is_some_and(|end| end == "rs"));
    let read = |file: std::path::PathBuf| {
        let parts = file.strip_prefix(&root).unwrap().with_extension("");
        let parts = parts.iter().map(|part| part.to_str().unwrap().to_string());
        let mut module = Module::default();
        scan(std::fs::read_to_string(&file).unwrap().parse().unwrap(), &mut module);
        (parts.filter(|part| part != "mod" && part != "lib").collect(), module)
    };
    sources.map(read).collect()
}

/// The module that defines what `path` names in `from`. That is `from` for another crate's item.
fn resolve(modules: &BTreeMap<Name, Module>, from: &Name, path: &[String]) -> Name {
    let mut at = from.clone();
    for (index, part) in path.iter().enumerate() {
        let child = [&at[..], std::slice::from_ref(part)].concat();
        match part.as_str() {
            "self" => {}
            "crate" => at.clear(),
            "super" => drop(at.pop()),
            _ if modules.contains_key(&child) => at = child,
            _ => {
                let Some(export) = modules[&at].exports.get(part) else { break };
                return resolve(modules, &at, &[export, &path[index + 1..]].concat());
            }
        }
    }
    at
}

/// Each pair of modules of which the first names something that the second defines.
fn imports() -> BTreeSet<(Name, Name)> {
    let modules = &modules();
    let of_each = modules.iter().flat_map(|(from, module)| {
        module.paths.iter().map(move |path| (from.clone(), resolve(modules, from, path)))
    });
    of_each.filter(|(from, to)| from != to).collect()
}

#[test]
fn imports_run_down_the_layers() {
    let depth = |name: &Name| match name.first().map(String::as_str) {
        None | Some("fuzz") => None,
        Some(top) => Some(LAYERS.split(' ').position(|layer| layer == top).expect(top)),
    };
    let upward = imports().into_iter().filter(|(from, to)| depth(to) < depth(from));
    let upward: Vec<_> = upward.map(|(a, b)| [a.join("/"), b.join("/")].join(" -> ")).collect();
    assert!(upward.is_empty(), "these imports run upward:\n{}", upward.join("\n"));
}

/// In each folder, a subfolder counts as one module, and so does what its `mod.rs` defines.
#[test]
fn the_modules_of_a_folder_import_each_other_in_no_circle() {
    let mut edges = BTreeMap::new();
    for (from, to) in imports() {
        let common = from.iter().zip(&to).take_while(|(a, b)| a == b).count();
        let sibling = |name: &Name| name[..name.len().min(common + 1)].join("/");
        edges.insert((sibling(&from), sibling(&to)), [from.join("/"), to.join("/")].join(" -> "));
    }
    let leads_back = |(from, to): &(String, String)| {
        let (mut seen, mut next) = (BTreeSet::new(), vec![to]);
        while let Some(at) = next.pop() {
            if seen.insert(at) {
                next.extend(edges.keys().filter(|edge| edge.0 == *at).map(|edge| &edge.1));
            }
        }
        seen.contains(from)
    };
    let circles: Vec<_> =
        edges.keys().filter(|edge| leads_back(edge)).map(|e| &*edges[e]).collect();
    assert!(circles.is_empty(), "these imports lie on circles:\n{}", circles.join("\n"));
}
