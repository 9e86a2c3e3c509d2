//! No import cycle exists between the files of a product crate.
//!
//! The graph comes from the unindented `use` declarations, so inline test modules add no edges.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use crate::repository;

/// Source text by module path, such as `crate::store::item`.
type Sources = BTreeMap<String, String>;

/// The modules that each module imports from.
type Graph<'a> = BTreeMap<&'a str, BTreeSet<&'a str>>;

fn read_sources(directory: &Path, parent: &str, sources: &mut Sources) {
    for entry in fs::read_dir(directory).unwrap() {
        let path = entry.unwrap().path();
        let module = match path.file_stem().unwrap().to_str().unwrap() {
            "lib" | "main" | "mod" => parent.to_owned(),
            name => format!("{parent}::{name}"),
        };
        if path.is_dir() {
            read_sources(&path, &module, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            sources.insert(module, fs::read_to_string(path).unwrap());
        }
    }
}

/// Splits `source` into top-level statements, without comment lines, attribute lines and visibilities.
/// A line that is indented or closes a `use` tree continues the current statement.
fn split_statements(source: &str) -> Vec<String> {
    let mut statements = Vec::<String>::new();
    for line in source.lines().filter(|line| !line.is_empty() && !line.starts_with(['/', '#'])) {
        match (statements.last_mut(), line.split_once(' ')) {
            (Some(statement), _) if line.starts_with([' ', '}']) => statement.push_str(line.trim()),
            (_, Some((first, rest))) if first.starts_with("pub") => statements.push(rest.into()),
            _ => statements.push(line.into()),
        }
    }
    statements
}

/// Expands `a::{b, c::d};` to `a::b` and `a::c::d`.
fn flatten_use_tree(tree: &str) -> Vec<String> {
    let (mut prefixes, mut paths) = (Vec::new(), Vec::new());
    for part in tree.split_inclusive(['{', '}', ',', ';']) {
        let name = part.trim_end_matches(['{', '}', ',', ';']).trim();
        if part.ends_with('{') {
            prefixes.push(name);
        } else if !name.is_empty() {
            paths.push(prefixes.concat() + name);
        }
        if part.ends_with('}') {
            prefixes.pop();
        }
    }
    paths
}

fn list_imports(source: &str) -> Vec<String> {
    let statements = split_statements(source);
    let trees = statements.iter().filter_map(|statement| statement.strip_prefix("use "));
    trees.flat_map(flatten_use_tree).collect()
}

/// Whether `source` only declares modules and re-exports their items.
fn is_facade(source: &str) -> bool {
    split_statements(source).iter().all(|statement| {
        statement.ends_with(';') && (statement.starts_with("use ") || statement.starts_with("mod "))
    })
}

/// The module that provides `path` to `importer`, following the re-exports of facades. `None` for
/// an item of another crate.
fn resolve_import<'a>(sources: &'a Sources, importer: &'a str, path: &str) -> Option<&'a str> {
    let mut module = importer;
    for (index, segment) in path.split(" as ").next()?.split("::").enumerate() {
        module = match (segment, sources.get_key_value(&format!("{module}::{segment}"))) {
            ("crate", _) => "crate",
            ("self", _) => module,
            ("super", _) => module.rsplit_once("::")?.0,
            (_, Some((child, _))) => child,
            _ if index == 0 => return None,
            _ if is_facade(&sources[module]) => return resolve_re_export(sources, module, segment),
            _ => break,
        };
    }
    Some(module)
}

/// The module from which `facade` re-exports `name`, by name or through a glob.
fn resolve_re_export<'a>(sources: &'a Sources, facade: &'a str, name: &str) -> Option<&'a str> {
    let defines_name = |statement: &String| {
        let words = statement.split(|c: char| !c.is_alphanumeric() && c != '_');
        !statement.starts_with("use ") && words.take(3).any(|word| word == name)
    };
    list_imports(&sources[facade]).iter().find_map(|path| match path.strip_suffix("::*") {
        Some(parent) => resolve_import(sources, facade, parent)
            .filter(|module| split_statements(&sources[*module]).iter().any(defines_name)),
        None if path.rsplit([':', ' ']).next() == Some(name) => {
            resolve_import(sources, facade, path)
        }
        None => None,
    })
}

fn build_graph(sources: &Sources) -> Graph<'_> {
    let mut graph = Graph::new();
    for (module, source) in sources.iter().filter(|(_, source)| !is_facade(source)) {
        let imports = list_imports(source);
        let targets = imports.iter().filter_map(|path| resolve_import(sources, module, path));
        graph.insert(module, targets.filter(|target| target != module).collect());
    }
    graph
}

/// Some cycle of `graph`, with its first module repeated at the end.
fn find_cycle(mut graph: Graph<'_>) -> Option<Vec<&str>> {
    // A module that imports from no remaining module is in no cycle.
    while let Some((&leaf, _)) =
        graph.iter().find(|(_, targets)| !targets.iter().any(|target| graph.contains_key(target)))
    {
        graph.remove(leaf);
    }
    let mut path = vec![*graph.keys().next()?];
    loop {
        let next = *graph[path.last()?].iter().find(|target| graph.contains_key(*target))?;
        if let Some(start) = path.iter().position(|module| *module == next) {
            return Some([&path[start..], &[next]].concat());
        }
        path.push(next);
    }
}

#[test]
fn product_crates_have_no_import_cycles() {
    let mut cycles = Vec::new();
    for package in ["shared/core", "shared/planner", "shared/engine", "cli"] {
        let mut sources = Sources::new();
        read_sources(&repository(package).join("src"), "crate", &mut sources);
        let graph = build_graph(&sources);
        assert!(graph.values().any(|targets| !targets.is_empty()), "{package} has no imports");
        cycles.extend(find_cycle(graph).map(|cycle| format!("{package}: {}", cycle.join(" -> "))));
    }
    assert!(cycles.is_empty(), "import cycles:\n{}", cycles.join("\n"));
}

#[test]
fn cycle_through_a_re_export_is_detected() {
    let sources = [
        ("crate", "mod a;\nmod b;\n\npub use a::A;\n"),
        ("crate::a", "use crate::{\n    b::{self, B},\n};\n\npub struct A;\n"),
        ("crate::b", "use std::fmt;\n\nuse super::A;\n\npub struct B;\n"),
    ];
    let sources = Sources::from(sources.map(|(module, source)| (module.into(), source.into())));
    assert_eq!(find_cycle(build_graph(&sources)).unwrap(), ["crate::a", "crate::b", "crate::a"]);
}
