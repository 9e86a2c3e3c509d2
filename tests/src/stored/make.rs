//! Making a set from its recipe, with the product as it is now.

use std::{collections::BTreeSet, fs::File, io::Write};

use addonkeeper_core::audit::RecordKind;
use addonkeeper_engine::doctor::start_diagnostics;
use jiff::SignedDuration;
use serde_json::{Value, json};
use strum::VariantArray;

use super::{SETS, Set, TABLES, put, scan, text};

/// The kind of a state item: the first word of its key, or of its scope where the key is data.
fn kind(item: &Value) -> &str {
    let word = |name| text(item, name).split('/').next().unwrap();
    match word("scope") {
        "rollout" => "member",
        scope @ ("waiting" | "doctor") => scope,
        _ => word("key"),
    }
}

#[tokio::test]
async fn the_recipe_leaves_every_kind_of_item() {
    let new = std::env::var("ADDONKEEPER_NEW_SET").ok();
    let set = Set(new.as_deref().or(SETS.last().copied()).unwrap());
    let (cli, scenario) = (set.create_cli().await, set.scenario());
    let (world, sandbox) = (&cli.world, &cli.world.sandbox);

    cli.write("applied.yaml", set.read("applied.yaml"));
    cli.run_on_stack("policy apply applied.yaml").await.assert_exit_code(0);
    // Only the console's own form makes string sets, and numbers typed as text.
    let typed = json!({
        "id": { "S": "profile:typed" },
        "applyOn": { "SS": ["create", "schedule"] },
        "Wave": { "S": "3" },
    });
    put(&cli, "PolicyTable", &typed).await;
    world.run(&scenario.events, scenario.run_for).await.unwrap();
    let (engine, canary) = (world.build_cli_engine().unwrap(), world.arn("canary").unwrap());
    start_diagnostics(&engine, None, Some(&canary.parse().unwrap())).await.unwrap();
    world.run(&[], Some(SignedDuration::ZERO)).await.unwrap();

    let mut files = Vec::new();
    for table in TABLES {
        files.push((table, scan(&cli, table).await));
    }
    let kinds = BTreeSet::from_iter(files[1].1.iter().map(kind));
    let every = [
        "cluster", "doctor", "fleet", "hash-key", "heard", "member", "rollout", "since", "undo",
        "waiting",
    ];
    assert_eq!(kinds, every.into());
    for kind in RecordKind::VARIANTS {
        assert!(files[2].1.iter().any(|item| text(item, "kind") == kind.to_string()), "{kind}");
    }
    let Some(_) = new else { return };

    let exported = cli.run_on_stack("policy export -o json").await.assert_exit_code(0).json();
    files.push(("exported", exported.as_array().unwrap().clone()));
    let writes = sandbox.calls().into_iter().filter(|call| call.wrote && call.service == "eks");
    let writes = writes.map(
        |call| json!({ "time": call.time, "operation": call.operation, "request": call.request() }),
    );
    files.push(("writes", writes.collect()));
    for (name, lines) in files {
        let mut file = File::create_new(set.path(&format!("{name}.jsonl"))).unwrap();
        lines.iter().for_each(|line| writeln!(file, "{line}").unwrap());
    }
}
