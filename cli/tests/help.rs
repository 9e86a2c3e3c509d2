//! CLI tests that need no AWS. A test in this directory also makes `cargo test` build the binary,
//! which the integration crate runs.

#![cfg(test)]

use std::process::Command;

fn run_cli(args: &[&str]) -> String {
    let output = Command::new(env!("CARGO_BIN_EXE_addonkeeper")).args(args).output().unwrap();
    assert!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// Every subcommand of `path`, recursively, with its help.
fn list_commands(path: &[&str]) -> Vec<(String, String)> {
    let help = run_cli(&[path, &["--help"]].concat());
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let names = listed.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let subcommands = names
        .filter(|name| !["", "help"].contains(name))
        .flat_map(|name| list_commands(&[path, &[name]].concat()));
    subcommands.chain((!path.is_empty()).then(|| (path.join(" "), help.clone()))).collect()
}

#[test]
fn every_help_has_an_example_and_no_color_when_piped() {
    let commands = list_commands(&[]);
    assert!(commands.iter().any(|(name, _)| name == "policy apply"));
    for (name, help) in commands {
        let example = help.split_once("\nExample").map_or("", |(_, example)| example);
        assert!(example.contains(&format!("addonkeeper {name}")), "{name} has no example");
        assert!(!help.contains('\u{1b}'), "{name}");
    }
}

#[test]
fn completions_include_nested_commands_and_options() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        let script = run_cli(&["completions", shell]);
        assert!(script.contains("explain") && script.contains("show-values"), "{shell}");
    }
}
