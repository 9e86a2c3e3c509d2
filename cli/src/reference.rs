//! Generates `docs/cli-reference.md` from the command definitions.

use std::fmt::Write;

use clap::{Arg, Command, CommandFactory, Parser};

use crate::args::Cli;

const REGENERATE_COMMAND: &str = "ADDONKEEPER_UPDATE=1 cargo test -p addonkeeper cli_reference";

fn build_root_command() -> Command {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    root
}

/// The visible commands that have no subcommands.
fn list_leaf_commands(command: &Command) -> Vec<&Command> {
    match command.has_subcommands() {
        true => command
            .get_subcommands()
            .filter(|subcommand| !subcommand.is_hide_set())
            .flat_map(list_leaf_commands)
            .collect(),
        false => vec![command],
    }
}

fn get_command_name(command: &Command) -> &str {
    command.get_bin_name().unwrap().trim_start_matches("addonkeeper ")
}

fn list_examples(command: &Command) -> Vec<String> {
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    let lines = text.lines().filter(|line| line.starts_with("  addonkeeper "));
    lines.map(|line| line.trim().into()).collect()
}

fn format_code_list(values: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    Vec::from_iter(values.into_iter().map(|value| format!("`{value}`"))).join(", ")
}

fn format_argument_row(arg: &Arg) -> String {
    let short = arg.get_short().map(|short| format!("-{short}"));
    let aliases = arg.get_visible_aliases().into_iter().flatten().map(|alias| format!("--{alias}"));
    let names = format_code_list([arg.to_string()].into_iter().chain(short).chain(aliases));
    let help = arg.get_help().unwrap_or_else(|| panic!("{arg} has no help: add a doc comment"));
    let mut description = help.to_string();
    if arg.get_action().takes_values() {
        let values = arg.get_possible_values();
        let values = values.iter().filter(|_| !arg.is_hide_possible_values_set());
        for (label, text) in [
            ("One of", format_code_list(values.map(|value| value.get_name()))),
            (
                "Default:",
                format_code_list(arg.get_default_values().iter().map(|value| value.display())),
            ),
            ("Or set", format_code_list(arg.get_env().map(|variable| variable.display()))),
        ] {
            if !text.is_empty() {
                write!(description, ". {label} {text}").unwrap();
            }
        }
    }
    format!("| {names} | {} |\n", description.replace('|', "\\|"))
}

fn format_argument_table(command: &Command, global: bool) -> String {
    let rows: String = (command.get_arguments())
        .filter(|arg| arg.is_global_set() == global && !arg.is_hide_set() && arg.get_id() != "help")
        .map(format_argument_row)
        .collect();
    if rows.is_empty() { rows } else { format!("\n| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn render_reference() -> String {
    let root = build_root_command();
    let mut page = format!(
        "# Command reference\n\n\
         [Command line](cli.md) has the conventions and the exit codes. This page is generated from `cli/src` by\n\
         `{REGENERATE_COMMAND}`.\n\n| Command | Does |\n|---|---|\n"
    );
    for command in list_leaf_commands(&root) {
        let (name, about) = (get_command_name(command), command.get_about().unwrap());
        writeln!(page, "| [`{name}`](#{}) | {about} |", name.replace(' ', "-")).unwrap();
    }
    write!(page, "\n## Global options\n{}", format_argument_table(&root, true)).unwrap();
    for command in list_leaf_commands(&root) {
        let usage = command.clone().render_usage().to_string();
        write!(
            page,
            "\n## `{}`\n\n```text\n{usage}\n```\n{}\n```sh\n{}\n```\n",
            get_command_name(command),
            format_argument_table(command, false),
            list_examples(command).join("\n")
        )
        .unwrap();
    }
    page
}

#[test]
fn cli_reference_is_up_to_date() {
    let (file, page) =
        (concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/cli-reference.md"), render_reference());
    if std::env::var_os("ADDONKEEPER_UPDATE").is_some() {
        std::fs::write(file, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(file).unwrap() == page,
        "docs/cli-reference.md is stale: run `{REGENERATE_COMMAND}`"
    );
}

#[test]
fn every_help_example_parses() {
    for example in list_leaf_commands(&build_root_command()).into_iter().flat_map(list_examples) {
        let words = shell_words::split(&example).unwrap();
        if let Err(error) = Cli::try_parse_from(words.into_iter().take_while(|word| word != ">")) {
            panic!("{example}\n{error}");
        }
    }
}
