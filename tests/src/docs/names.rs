//! Whether the commands, flags, paths, packages and tests that a page names exist.

use std::{
    collections::BTreeMap,
    process::Command,
    sync::{LazyLock, Mutex},
};

use serde_json::Value;

use super::{
    CheckResult, assert_all_ok, ensure, list_files,
    page::{PAGES, Page},
    read_file,
};
use crate::repository;

/// The code, scripts and templates, by path. Excludes this directory, which has invalid examples.
static SOURCES: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let is_source = |file: &String| !file.ends_with(".md") && !file.starts_with("tests/src/docs/");
    list_files()
        .into_iter()
        .filter(is_source)
        .map(|file| (file.clone(), read_file(&file)))
        .collect()
});

static TEST_LIST: LazyLock<String> =
    LazyLock::new(|| capture_stdout(Command::new(std::env::current_exe().unwrap()).arg("--list")));

/// Each package's directory, by its name.
static PACKAGES: LazyLock<BTreeMap<String, String>> = LazyLock::new(|| {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version=1"];
    let metadata =
        capture_stdout(Command::new(env!("CARGO")).args(arguments).current_dir(repository("")));
    let metadata: Value = serde_json::from_str(&metadata).unwrap();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let workspace = text(&metadata["workspace_root"]) + "/";
    let directory =
        |manifest: String| manifest.replacen(&workspace, "", 1).replace("Cargo.toml", "");
    (metadata["packages"].as_array().unwrap().iter())
        .map(|package| (text(&package["name"]), directory(text(&package["manifest_path"]))))
        .collect()
});

fn capture_stdout(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && !"-_".contains(c))
        .any(|candidate| candidate == word)
}

fn list_flags(words: &[String]) -> impl Iterator<Item = &str> {
    let flags = words.iter().filter(|word| word.starts_with('-') && *word != "--");
    flags.map(|word| word.split('=').next().unwrap())
}

fn get_help(path: &[String]) -> String {
    static HELPS: Mutex<BTreeMap<Vec<String>, String>> = Mutex::new(BTreeMap::new());
    let run_help =
        || capture_stdout(Command::new(crate::cli::get_binary_path()).arg("help").args(path));
    HELPS.lock().unwrap().entry(path.into()).or_insert_with(run_help).clone()
}

fn has_subcommand(path: &[String], name: &str) -> bool {
    let help = get_help(path);
    let listed = help.lines().skip_while(|line| *line != "Commands:");
    listed.take_while(|line| !line.is_empty()).any(|line| line.starts_with(&format!("  {name} ")))
}

/// Inline code omits arguments and uses placeholders, so only the names are checked.
fn check_cli_command(words: &[String]) -> CheckResult {
    let mut depth = 0;
    while let Some(word) = words.get(depth).filter(|word| word.starts_with(char::is_lowercase))
        && get_help(&words[..depth]).contains("\nCommands:\n")
    {
        ensure(has_subcommand(&words[..depth], word), format!("there is no command {word}"))?;
        depth += 1;
    }
    let (help, name) = (get_help(&words[..depth]), words[..depth].join(" "));
    // The examples below the options may be those of other commands.
    let options = help.split("\nExample").next().unwrap();
    list_flags(words).try_for_each(|flag| {
        ensure(has_word(options, flag), format!("`addonkeeper {name}` has no option {flag}"))
    })
}

pub fn check_variable(name: &str) -> CheckResult {
    let is_read = SOURCES.values().any(|source| source.contains(name));
    ensure(is_read, format!("nothing in the repository reads the variable {name}"))
}

/// A script may forward its flags to a program in its `src` subdirectory.
pub fn check_script(path: &str, arguments: &[String]) -> CheckResult {
    use std::os::unix::fs::PermissionsExt;
    let metadata = repository(path).metadata().map_err(|_| format!("there is no {path}"))?;
    ensure(metadata.permissions().mode() & 0o100 != 0, format!("run `chmod +x {path}`"))?;
    let source_prefix =
        format!("{}/src/", path.rsplit_once('/').map_or("", |(directory, _)| directory));
    let sources =
        || SOURCES.iter().filter(|(file, _)| *file == path || file.starts_with(&source_prefix));
    list_flags(arguments).try_for_each(|flag| {
        // Clap derives `--some-flag` from a field.
        let field = format!(" {}:", flag.trim_start_matches('-').replace('-', "_"));
        let accepts_flag = |(file, source): (&String, &String)| {
            has_word(source, flag) || (file.ends_with(".rs") && source.contains(&field))
        };
        ensure(sources().any(accepts_flag), format!("{path} has no option {flag}"))
    })
}

/// Only this binary can list its tests, so another package's are found in its source.
fn check_test_filter(filter: &str, package: Option<&String>) -> CheckResult {
    let is_this_package = package.is_none_or(|name| name == env!("CARGO_PKG_NAME"));
    let defines = |source: &str| {
        let mut functions = source.lines().filter_map(|line| line.split_once("fn "));
        functions.any(|(_, rest)| rest.split('(').next().unwrap().contains(filter))
    };
    let directory = package.map_or("", |name| &PACKAGES[name]);
    let mut other_tests = (SOURCES.iter())
        .filter(|(file, _)| file.starts_with(directory) && !file.starts_with("tests/src/"))
        .flat_map(|(_, source)| source.split("test]").skip(1));
    ensure(
        (is_this_package && TEST_LIST.contains(filter)) || other_tests.any(defines),
        format!("no test's name contains {filter}"),
    )
}

pub fn check_cargo_command(words: &[String]) -> CheckResult {
    const COMMANDS: [&str; 7] = ["build", "check", "clippy", "fmt", "install", "run", "test"];
    const OPTIONS_WITH_VALUE: [&str; 5] =
        ["--bin", "--skip", "--target", "--test", "--test-threads"];
    let Some((command, rest)) = words.split_first() else { return Ok(()) };
    ensure(COMMANDS.contains(&command.as_str()), format!("`cargo {command}` is not known here"))?;
    let (mut rest, mut package, mut filters) = (rest.iter(), None, Vec::new());
    while let Some(word) = rest.next() {
        match word.as_str() {
            "-p" | "--package" => {
                package = rest.next();
                let is_known = package.is_some_and(|name| PACKAGES.contains_key(name));
                ensure(is_known, format!("the packages are {:?}", PACKAGES.keys()))?;
            }
            "--path" => {
                let directory = rest.next().map(|path| format!("{}/", path.trim_end_matches('/')));
                let is_known =
                    PACKAGES.values().any(|candidate| Some(candidate) == directory.as_ref());
                ensure(is_known, format!("the packages are in {:?}", PACKAGES.values()))?;
            }
            flag if OPTIONS_WITH_VALUE.contains(&flag) => _ = rest.next(),
            filter if command == "test" && !filter.starts_with('-') => filters.push(filter),
            _ => {}
        }
    }
    filters.into_iter().try_for_each(|filter| check_test_filter(filter, package))
}

fn is_repository_path(word: &str) -> bool {
    let top = word.split_once('/').map(|(top, _)| format!("{top}/"));
    let is_tracked = |top: String| SOURCES.keys().any(|file| file.starts_with(&top));
    !word.contains(['*', '<', '{']) && top.is_some_and(is_tracked)
}

/// A standalone flag may belong to any command or script, or to another tool on the page.
fn check_standalone_flag(page: &Page, flag: &str) -> CheckResult {
    let reference = PAGES.iter().filter(|page| page.file == "docs/cli-reference.md");
    let spans = reference.flat_map(|page| &page.spans);
    let commands = page.spans.iter().filter(|span| !span.text.starts_with('-'));
    let scripts = SOURCES.iter().filter(|(file, _)| file.ends_with(".sh"));
    let mut texts = (spans.chain(commands).map(|span| &span.text))
        .chain(page.blocks.iter().map(|block| &block.text))
        .chain(scripts.map(|(_, source)| source));
    ensure(
        flag == "--help" || texts.any(|text| has_word(text, flag)),
        format!("no command has {flag}. If it is another tool's, show it with its command"),
    )
}

fn check_span(page: &Page, text: &str) -> CheckResult {
    // Text that is not valid shell syntax is not a command.
    let words = shell_words::split(text).unwrap_or_default();
    let words = Vec::from_iter(words.into_iter().skip_while(|word| word.contains('=')));
    let Some((first, rest)) = words.split_first() else { return Ok(()) };
    match first.as_str() {
        "addonkeeper" => check_cli_command(rest),
        "cargo" => check_cargo_command(rest),
        flag if flag.starts_with("--") && flag.len() > 2 => check_standalone_flag(page, flag),
        name if name.starts_with("ADDONKEEPER_") => check_variable(name),
        path if is_repository_path(path) && rest.is_empty() => {
            ensure(repository(path).exists(), format!("there is no {path}"))
        }
        path if is_repository_path(path) => check_script(path, rest),
        name if has_subcommand(&[], name) => check_cli_command(&words),
        _ => Ok(()),
    }
}

#[test]
fn inline_code_names_real_commands_flags_and_paths() {
    assert_all_ok(PAGES.iter().flat_map(|page| {
        page.spans.iter().map(|candidate| {
            let result = check_span(page, &candidate.text)
                .map_err(|error| format!("`{}`: {error}", candidate.text));
            (candidate.location.clone(), result)
        })
    }));
}

#[test]
fn unknown_name_is_an_error() {
    for text in [
        "addonkeeper nothing",
        "policy nothing FILE",
        "addonkeeper trigger --all",
        "--nothing",
        "ADDONKEEPER_NOTHING",
        "infra/nothing.yaml",
        "infra/deploy.sh --nothing",
        "cargo test -p nothing",
        "cargo test --workspace -- --ignored no_such_test",
        "cargo test -p addonkeeper-core reason_codes_is_not_stale",
        "cargo install --path nothing",
    ] {
        assert!(check_span(&Page::default(), text).is_err(), "{text}");
    }
}
