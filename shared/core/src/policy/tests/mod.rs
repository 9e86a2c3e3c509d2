mod edit;
mod forms;
mod levels;
mod properties;
mod validation;
mod windows;

use super::*;
use crate::arn::ClusterArn;

const PROD: &str = "arn:aws:eks:eu-west-1:111122223333:cluster/Prod";

fn get_prod_arn() -> ClusterArn {
    PROD.parse().unwrap()
}

/// Replaces `PROD` with the cluster's ARN, and `ACCOUNT` with its account's policy ID.
fn expand_placeholders(text: &str) -> String {
    text.replace("PROD", PROD).replace("ACCOUNT", "account:111122223333")
}

fn parse_valid_items(text: &str) -> Vec<Item> {
    parse_items(&expand_placeholders(text), None)
        .unwrap_or_else(|problems| panic!("{text}\n{problems:#?}"))
}

fn parse_table(text: &str) -> Vec<Stored> {
    parse_valid_items(text).into_iter().map(Stored::from).collect()
}

fn resolve_valid(table: &[Stored]) -> Policy {
    match resolve(&get_prod_arn(), table) {
        PolicyResolution::Valid(policy) => *policy,
        other => panic!("{other:#?}"),
    }
}

fn parse_policy(text: &str) -> Policy {
    resolve_valid(&parse_table(text))
}

/// The output of `policy validate` for `text`, one problem per line.
fn format_validation_problems(text: &str) -> String {
    let mut batch = Batch::default();
    batch.read("p.yaml", &expand_placeholders(text), None);
    format_problems(&batch.check(&[]))
}

fn format_problems(problems: &[Problem]) -> String {
    problems.iter().map(|problem| format!("{problem}\n")).collect()
}

#[track_caller]
fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}
