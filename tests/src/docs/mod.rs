//! Checks every Markdown file against the code. `CONTRIBUTING.md` lists the checks.

mod blocks;
mod commands;
mod links;
mod names;
mod page;
mod session;

use crate::repository;

/// Every file relative to the repository root, excluding build and tool output.
fn list_files() -> Vec<String> {
    const IGNORED_DIRECTORIES: [&str; 6] =
        [".git", ".terraform", ".tools", "__pycache__", "dist", "target"];
    let (mut files, mut directories) = (Vec::new(), vec![repository("")]);
    while let Some(directory) = directories.pop() {
        for path in directory.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            match path.is_dir() {
                _ if IGNORED_DIRECTORIES.iter().any(|name| path.ends_with(name)) => {}
                true => directories.push(path),
                false => {
                    files.push(path.strip_prefix(repository("")).unwrap().display().to_string())
                }
            }
        }
    }
    files.sort();
    files
}

fn read_file(file: &str) -> String {
    String::from_utf8_lossy(&std::fs::read(repository(file)).unwrap()).into()
}

/// The error describes the problem and its fix.
type CheckResult<T = ()> = Result<T, String>;

fn ensure(condition: bool, message: String) -> CheckResult {
    condition.then_some(()).ok_or(message)
}

/// Panics with every error and its location, or if `checks` is empty.
#[track_caller]
fn assert_all_ok(checks: impl IntoIterator<Item = (String, CheckResult)>) {
    let checks = Vec::from_iter(checks);
    assert!(!checks.is_empty(), "nothing was found to check");
    let errors =
        checks.iter().filter_map(|(location, result)| Some((location, result.as_ref().err()?)));
    let errors = Vec::from_iter(errors.map(|(location, error)| format!("{location}: {error}")));
    assert!(
        errors.is_empty(),
        "\n{}\n\nCONTRIBUTING.md says how pages are checked.",
        errors.join("\n")
    );
}
