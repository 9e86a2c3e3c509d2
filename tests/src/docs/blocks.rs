//! Policies, scenarios and JSON in fenced blocks.

use std::collections::BTreeMap;

use addonkeeper_core::{outcome::Outcome, policy::Batch, step::list};
use addonkeeper_scenario::{Options, Scenario, run_scenario};
use serde_json::Value;

use super::{
    CheckResult, assert_all_ok, ensure,
    page::{Block, PAGES, Page},
    read_file,
};

const RECIPES: &str = "tests/src/docs/recipes.yaml";

/// Block tags that have no checker.
const UNCHECKED: [&str; 5] = ["text", "hcl", "toml", "rust", "yaml foreign"];

fn check_policy(text: &str) -> CheckResult {
    let mut batch = Batch::default();
    batch.read("the block", text, None);
    let problems = batch.check(&[]);
    let advice = "If it is another tool's YAML, tag it `yaml foreign`";
    ensure(problems.is_empty(), format!("invalid policy: {}. {advice}", list(problems)))
}

async fn check_scenario(scenario: &Scenario) -> CheckResult {
    let report =
        run_scenario(scenario, Options::default()).await.map_err(|error| error.to_string())?;
    ensure(report.problems.is_empty(), format!("{}\n{report}", scenario.about))
}

async fn check_block(Block { tag, text, .. }: &Block) -> CheckResult {
    match tag.as_str() {
        "yaml" if text.lines().any(|line| line.starts_with("clusters:")) => {
            check_scenario(&Scenario::parse(text).map_err(|error| error.to_string())?).await
        }
        "yaml" => check_policy(text),
        "json" => match serde_json::from_str::<Value>(text).map_err(|error| error.to_string())? {
            item if item.get("id").is_some() && item.get("detail").is_none() => check_policy(text),
            outcome if outcome.get("addons").is_some() => serde_json::from_value(outcome)
                .map(|_: Outcome| ())
                .map_err(|error| format!("invalid outcome: {error}")),
            _ => Ok(()),
        },
        tag => ensure(
            tag == "sh" || UNCHECKED.contains(&tag),
            format!("fence this block, and tag it sh, yaml, json, {}", UNCHECKED.join(", ")),
        ),
    }
}

#[tokio::test]
async fn every_policy_is_valid_and_every_scenario_passes() {
    let mut checks = Vec::new();
    for block in PAGES.iter().flat_map(|page| &page.blocks) {
        checks.push((block.location.clone(), check_block(block).await));
    }
    assert_all_ok(checks);
}

#[tokio::test]
async fn each_recipe_policy_passes_its_scenario() {
    let mut recipes: BTreeMap<String, Scenario> =
        serde_saphyr::from_str(&read_file(RECIPES)).unwrap();
    let has_recipes = |page: &&Page| recipes.keys().any(|section| section.starts_with(&page.file));
    let pages = Vec::from_iter(PAGES.iter().filter(has_recipes));
    let mut checks = Vec::new();
    for block in pages.iter().flat_map(|page| &page.blocks).filter(|block| block.tag == "yaml") {
        let policies = serde_saphyr::from_multiple(&block.text).unwrap();
        let result = match recipes.remove(&block.section) {
            Some(scenario) => check_scenario(&Scenario { policies, ..scenario }).await,
            None => Err(format!("add a scenario for {} to {RECIPES}", block.section)),
        };
        checks.push((block.location.clone(), result));
    }
    let unused = |section| (RECIPES.into(), Err(format!("there is no policy under {section}")));
    assert_all_ok(checks.into_iter().chain(recipes.into_keys().map(unused)));
}

#[tokio::test]
async fn misspelled_field_invalid_json_or_untagged_block_is_an_error() {
    for text in [
        "```yaml\naddons: { coredns: { verison: latest } }\n```",
        "```yaml\nclusters: [nmae: prod]\n```",
        "```json\n{\"id\": {\"S\": \"prod\"}}\n```",
        "```json\n{\"addons\": 1}\n```",
        "```json\n{\n```",
        "```\naddonkeeper nothing\n```",
        "    addonkeeper nothing",
    ] {
        assert!(check_block(&Page::parse("new.md", text).blocks[0]).await.is_err(), "{text}");
    }
}
