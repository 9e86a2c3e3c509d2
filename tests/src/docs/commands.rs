//! Every command in an `sh` block is run, parsed, or explicitly exempted.

use std::process::Command;

use futures::future::join_all;

use super::{
    CheckResult, assert_all_ok, ensure, names,
    page::{PAGES, Page},
    session::Session,
};
use crate::repository;

/// These need a real AWS account or cluster.
const PROGRAMS_REQUIRING_AWS: [&str; 7] =
    ["aws", "eksctl", "helm", "kubectl", "kubergrunt", "terraform", "tofu"];

/// These set up a machine, and do not involve the product.
const SETUP_PROGRAMS: [&str; 3] = ["cd", "git", "rustup"];

/// `addonkeeper` commands that are only parsed, by their first words.
const PARSE_ONLY_COMMANDS: [&str; 3] = [
    // 200 clusters take minutes. The `fleet` suite runs both.
    "demo bad-release",
    "demo good-release",
    // It needs a real account, and has its own tests against the sandbox.
    "self-test",
];

/// Its examples are not sequential, so they are only parsed.
const REFERENCE: &str = "docs/cli-reference.md";

/// These validate each argument in order, and have no effect until all are parsed.
const SCRIPTS_WITH_HELP: [&str; 2] = ["infra/deploy.sh", "infra/package.sh"];

/// One command of a shell line.
#[derive(Default)]
pub struct ShellCommand {
    pub variables: Vec<(String, String)>,
    pub words: Vec<String>,
    /// The file after `>`.
    pub output: Option<String>,
    pub exit_code: i32,
}

fn parse_commands(text: &str) -> CheckResult<Vec<ShellCommand>> {
    let words = shell_words::split(text).map_err(|error| error.to_string())?;
    let is_plain = |word: &String| !["|", "||", ";", "&"].contains(&word.as_str());
    ensure(words.iter().all(is_plain), "write one command a line, or join them with &&".into())?;
    let exit_code =
        text.rsplit_once("# exits ").map_or("0", |(_, rest)| rest.get(..1).unwrap_or(""));
    let exit_code = exit_code.parse().map_err(|_| "write `# exits N`")?;
    let command = |words: &[String]| {
        let (words, output) = match words {
            [words @ .., arrow, file] if arrow == ">" => (words, Some(file.clone())),
            _ => (words, None),
        };
        let assignment = |word: &String| word.split_once('=').map(|(a, b)| (a.into(), b.into()));
        let variables = Vec::from_iter(words.iter().map_while(assignment));
        ShellCommand { words: words[variables.len()..].into(), variables, output, exit_code }
    };
    Ok(words.split(|word| word == "&&").filter(|words| !words.is_empty()).map(command).collect())
}

/// Runs `program` with `arguments` and a final `--help`, at which it exits.
fn check_arguments(mut program: Command, arguments: &[String]) -> CheckResult {
    ensure(arguments.iter().all(|word| word != "--"), "leave out `--`".into())?;
    // If it runs despite `--help`, it finds no credentials.
    program.env_clear().envs([
        ("PATH", "/usr/bin:/bin"),
        ("HOME", "/dev/null"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
    ]);
    let output = program.args(arguments).arg("--help").output().unwrap();
    ensure(output.status.success(), String::from_utf8_lossy(&output.stderr).into())
}

async fn check_command(
    page: &Page,
    session: &mut Session<'_>,
    mut line: ShellCommand,
) -> CheckResult {
    line.variables.iter().try_for_each(|(name, _)| names::check_variable(name))?;
    if let Some(start) = [&["cargo", "run", "--"][..], &["cargo", "run", "--release", "--"]]
        .into_iter()
        .find(|start| line.words.iter().take(start.len()).eq(*start))
    {
        line.words.splice(..start.len(), ["addonkeeper".into()]);
    }
    let Some((program, arguments)) = line.words.split_first() else { return Ok(()) };
    let text = arguments.join(" ");
    match program.as_str() {
        "addonkeeper"
            if page.file == REFERENCE
                || PARSE_ONLY_COMMANDS.iter().any(|start| text.starts_with(start)) =>
        {
            check_arguments(Command::new(crate::cli::get_binary_path()), arguments)
        }
        "addonkeeper" => session.run(&line).await,
        "export" => arguments.iter().try_for_each(|word| {
            let (name, value) = word.split_once('=').ok_or("write `export NAME=value`")?;
            session.export(name, value);
            names::check_variable(name)
        }),
        "aws" if text.starts_with("eks update-cluster-version ") => {
            session.upgrade(arguments).await
        }
        "cargo" => names::check_cargo_command(arguments),
        program
            if PROGRAMS_REQUIRING_AWS.contains(&program) || SETUP_PROGRAMS.contains(&program) =>
        {
            Ok(())
        }
        script if SCRIPTS_WITH_HELP.contains(&script) => {
            // A final flag without a value would consume `--help`, and the script would run.
            let is_complete = arguments.last().is_none_or(|last| !last.starts_with('-'));
            ensure(is_complete, "its last option has no value".into())?;
            check_arguments(Command::new(repository(script)), arguments)
        }
        script if script.contains('/') => names::check_script(script, arguments),
        program => Err(format!(
            "{program} is not known. If no test can run it, add it to a list in {}, with the reason",
            file!()
        )),
    }
}

async fn check_page(page: &Page) -> Vec<(String, CheckResult)> {
    let (mut session, mut checks) = (Session::new(&page.file), Vec::new());
    for block in &page.blocks {
        if let Some(name) = block.file_name() {
            session.write(name, &block.text).await;
        }
        for text in block.text.replace("\\\n", "").lines().filter(|_| block.tag == "sh") {
            let result = async {
                for line in parse_commands(text)? {
                    check_command(page, &mut session, line).await?;
                }
                Ok(())
            };
            let result = result.await.map_err(|error: String| format!("`{text}`: {error}"));
            checks.push((block.location.clone(), result));
        }
    }
    checks
}

#[tokio::test]
async fn every_documented_command_works() {
    assert_all_ok(join_all(PAGES.iter().map(check_page)).await.concat());
}

#[tokio::test]
async fn unknown_program_invalid_argument_or_unexpected_exit_code_is_an_error() {
    let text = "```sh
curl example.com
aws eks list-clusters | curl example.com
ADDONKEEPER_NOTHING=1 cargo build
cargo build && tests/nothing.sh
infra/deploy.sh --bucket my-bucket ReadOnli=true
addonkeeper demo bad-release --nothing
addonkeeper plan --cluster nothing
addonkeeper policy schema    # exits 3
```";
    let checks = check_page(&Page::parse("new.md", text)).await;
    assert_eq!(Vec::from_iter(checks.iter().map(|(_, result)| result.is_err())), [true; 8]);
}
