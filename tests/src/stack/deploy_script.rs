//! The parameters that `infra/deploy.sh` passes to a mock of the AWS CLI.

use std::{
    fs,
    os::unix::fs::PermissionsExt,
    process::{Command, Output},
};

use crate::repository;

const MOCK_CLI: &str = r#"#!/bin/sh
case $2 in
  describe-stacks) eval "$DESCRIBE" ;;
  deploy) echo "$@"; case "$*" in *"$FAILING_PARAMETER"*) exit 255 ;; esac ;;
esac
"#;
const ABSENT: &str = "echo 'Stack with id addonkeeper does not exist' >&2; exit 254";
const EXISTING: &str = "echo UPDATE_COMPLETE arm64";

/// `describe` is the shell command that answers `describe-stacks`. A `deploy` that is given
/// `failing_parameter` fails.
fn run_script(describe: &str, arguments: &[&str], failing_parameter: Option<&str>) -> Output {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("arm64")).unwrap();
    for zip in ["intake", "reconcile", "sweep", "arm64/intake", "arm64/reconcile", "arm64/sweep"] {
        fs::write(directory.path().join(format!("{zip}.zip")), zip).unwrap();
    }
    let aws = directory.path().join("aws");
    fs::write(&aws, MOCK_CLI).unwrap();
    fs::set_permissions(&aws, fs::Permissions::from_mode(0o755)).unwrap();
    Command::new(repository("infra/deploy.sh"))
        .args(["--bucket", "code", "--zips", "."])
        .args(arguments)
        .current_dir(&directory)
        .env_clear()
        .env("PATH", format!("{}:/usr/bin:/bin", directory.path().display()))
        .env("DESCRIBE", describe)
        .env("FAILING_PARAMETER", failing_parameter.unwrap_or("NoSuchParameter"))
        .output()
        .unwrap()
}

/// The value of `parameter` in each `deploy`.
fn list_values<'a>(output: &'a Output, parameter: &str) -> Vec<&'a str> {
    let words = str::from_utf8(&output.stdout).unwrap().split_whitespace();
    words.filter_map(|word| word.strip_prefix(parameter)?.strip_prefix('=')).collect()
}

#[test]
fn an_update_keeps_the_stacks_architecture_unless_another_is_given() {
    for (describe, arguments, expected) in [
        (EXISTING, &[][..], &["arm64"][..]),
        (EXISTING, &["--arch", "x86_64"], &["x86_64"]),
        (ABSENT, &[], &["x86_64", "x86_64"]),
    ] {
        let output = run_script(describe, arguments, None);
        assert_eq!(list_values(&output, "Architecture"), expected, "{output:?}");
    }
}

#[test]
fn only_a_stack_without_resources_is_deployed_unprotected_first() {
    for (describe, expected) in [
        (ABSENT, &["false", "true"][..]),
        ("echo REVIEW_IN_PROGRESS None", &["false", "true"]),
        ("echo CREATE_COMPLETE x86_64", &["true"]),
        ("echo UPDATE_ROLLBACK_COMPLETE x86_64", &["true"]),
    ] {
        let output = run_script(describe, &[], None);
        assert!(output.status.success(), "{output:?}");
        assert_eq!(list_values(&output, "ProtectTables"), expected, "{describe}");
    }
}

#[test]
fn an_unknown_or_rolled_back_stack_and_an_explicit_protect_tables_deploy_nothing() {
    for (describe, arguments, message) in [
        ("echo 'Rate exceeded' >&2; exit 254", &[][..], "Rate exceeded"),
        ("echo ROLLBACK_COMPLETE x86_64", &[], "delete-stack"),
        (EXISTING, &["ProtectTables=false"], "set by this script"),
    ] {
        let output = run_script(describe, arguments, None);
        assert!(!output.status.success() && output.stdout.is_empty(), "{output:?}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(message), "{output:?}");
    }
}

#[test]
fn a_failed_deployment_fails_the_script_and_unprotected_tables_are_reported() {
    for (failing_parameter, expected, reports_tables) in [
        ("ProtectTables=false", &["false"][..], false),
        ("ProtectTables=true", &["false", "true"], true),
    ] {
        let output = run_script(ABSENT, &[], Some(failing_parameter));
        assert!(!output.status.success(), "{output:?}");
        assert_eq!(list_values(&output, "ProtectTables"), expected);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!(stderr.contains("no deletion protection"), reports_tables, "{stderr}");
    }
}
