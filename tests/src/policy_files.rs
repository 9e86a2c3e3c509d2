//! `policy validate`, `diff`, `apply`, `export` and `explain`, through the binary.

use addonkeeper_core::policy::{edits, parse_items};
use addonkeeper_engine::{
    Engine, Error, Settings,
    store::{load_policy_table, write_policies},
};
use serde_json::{Value, json};

use crate::cli::TestCli;

const ARN: &str = "arn:aws:eks:eu-west-1:111122223333:cluster";

impl TestCli {
    fn list_policies(&self) -> Vec<Value> {
        let mut items = self.world.sandbox.items("PolicyTable").unwrap();
        items.sort_by_key(|item| item["id"].to_string());
        items
    }

    /// As the console does, this keeps the item's other attributes.
    async fn edit_in_console(&self, id: &str, field: &str, value: &str) {
        let mut item = self.list_policies().into_iter().find(|item| item["id"] == id).unwrap();
        item[field] = value.into();
        self.world.sandbox.put_policy(&item).await.unwrap();
    }

    async fn apply(&self, text: &str, options: &str) -> crate::cli::CliOutput {
        self.write("p.yaml", text.replace("ARN", ARN));
        self.run_on_stack(&format!("policy apply p.yaml {options}")).await
    }

    fn count_table_writes(&self) -> usize {
        let calls = self.world.sandbox.calls();
        calls
            .iter()
            .filter(|call| ["PutItem", "TransactWriteItems"].contains(&&*call.operation))
            .count()
    }
}

#[tokio::test]
async fn validate_reports_the_position_of_every_problem_and_makes_no_aws_call() {
    let cli = TestCli::new("{}").await;
    cli.write("a.yaml", "id: default\nprofile: web\nmdoe: observe\n");
    cli.write("b.json", r#"[{"id": "profile:web"}, {"id": "DEFAULT"}]"#);
    cli.write("c.yaml", "id: default\nprofile: web\n");
    cli.write("d.yaml", "id: profile:web\n");
    cli.write("e.yaml", b"id: default\ndescription: caf\xe9\n");
    (cli.run("policy validate a.yaml b.json").await.assert_exit_code(2))
        .assert_contains("a.yaml:3:1: default: mdoe: unknown field; did you mean `mode`?")
        .assert_contains("b.json:1:25: default: id: already used at line 1 of a.yaml");
    let report = cli.run("policy validate c.yaml -o json").await.assert_exit_code(2).json();
    assert_eq!((&report["valid"], &report["problems"][0]["line"]), (&json!(false), &json!(2)));
    cli.run("policy validate c.yaml d.yaml")
        .await
        .assert_exit_code(0)
        .assert_contains("2 valid items.");
    cli.run("policy validate none.yaml")
        .await
        .assert_exit_code(2)
        .assert_contains("cannot read none.yaml");
    cli.run("policy validate e.yaml").await.assert_exit_code(2).assert_contains("UTF-8");
    assert!(cli.world.sandbox.calls().is_empty());
}

#[tokio::test]
async fn one_invalid_item_stops_the_batch_even_if_only_the_table_makes_it_so() {
    let cli = TestCli::new(&format!(
        "policies: [{{id: 'profile:chained', customCni: cilium, cniMode: chained}}, {{id: '{ARN}/old', addons: {{vpc-cni: ensure}}}}]"
    ))
    .await;
    for (item, problem) in [
        ("{id: ARN/b, mode: of}", "unknown value"),
        ("{mode: observe}", "needs an id"),
        ("{id: 'account:999999999999'}", "outside the stack's reach"),
        ("{id: ARN/b, profile: chained, addons: {vpc-cni: remove}}", "(set in profile:chained)"),
        (
            "{id: default, customCni: cilium}",
            "cluster/old: addons.vpc-cni.action: `ensure` contradicts",
        ),
    ] {
        cli.apply(&format!("[{{id: ARN/a}}, {item}]"), "")
            .await
            .assert_exit_code(2)
            .assert_contains(problem);
    }
    cli.apply("{id: ARN/a, profile: chained}", "--prune")
        .await
        .assert_exit_code(2)
        .assert_contains("no item `profile:chained`");
    cli.apply("[]", "--prune").await.assert_exit_code(2).assert_contains("would empty the table");
    assert_eq!(cli.count_table_writes(), 0);
    cli.apply("{id: ARN/a, profile: chained}", "")
        .await
        .assert_exit_code(0)
        .assert_contains("1 created");
}

#[tokio::test]
async fn diff_shows_what_apply_then_writes_and_hides_configuration_values() {
    let cli = TestCli::new("{}").await;
    cli.apply("[{id: default, mode: observe}, {id: ARN/gone}, {id: ARN/same}]", "")
        .await
        .assert_exit_code(0);
    let next = "[{id: default, addons: {coredns: {configuration: {token: hunter2}}}}, {id: ARN/new, wave: 1}, {id: ARN/same}]";
    cli.write("next.yaml", next.replace("ARN", ARN));
    let before = cli.list_policies();
    let diff = cli.run_on_stack("policy diff next.yaml --prune").await.assert_exit_code(0);
    let hash = &diff.stdout.split_once("hash:").unwrap().1[..32];
    insta::assert_snapshot!(diff.stdout.replace(hash, "HASH"), @r"
    create arn:aws:eks:eu-west-1:111122223333:cluster/new
      + wave: 1
    update default
      - mode: observe
      + addons.coredns.configuration.token: hash:HASH
    delete arn:aws:eks:eu-west-1:111122223333:cluster/gone
    1 to create, 1 to update, 1 to delete, 1 unchanged.
    ");
    cli.run_on_stack("policy diff next.yaml --show-values")
        .await
        .assert_exit_code(0)
        .assert_contains("token: \"hunter2\"");
    assert_eq!(cli.list_policies(), before);

    let applied = cli.apply(next, "-o json").await.assert_exit_code(0);
    assert!(applied.json()["kept"] == 1 && !applied.stdout.contains("hunter2"));
    assert_eq!(cli.list_policies().len(), 4);
    cli.apply(next, "--prune")
        .await
        .assert_exit_code(0)
        .assert_contains("0 created, 0 updated, 1 deleted, 3 unchanged.");
    assert_eq!(cli.list_policies().len(), 3);
}

#[tokio::test]
async fn a_console_edit_blocks_apply_until_it_is_exported_or_overwritten_by_its_token() {
    let cli = TestCli::new("{}").await;
    cli.apply("{id: default, wave: 1}", "").await.assert_exit_code(0);
    let stale = cli
        .run_on_stack("policy export")
        .await
        .assert_exit_code(0)
        .stdout
        .replace("wave: 1", "wave: 2");
    cli.edit_in_console("default", "mode", "paused").await;
    let edited = cli.list_policies();
    let both = format!("{stale}---\nid: ARN/new");
    cli.apply(&both, "")
        .await
        .assert_exit_code(3)
        .assert_contains("(conflict")
        .assert_contains("- mode: paused");
    assert_eq!(cli.list_policies(), edited);

    let fresh = cli.run_on_stack("policy export").await.stdout.replace("wave: 1", "wave: 2");
    cli.apply(&fresh, "").await.assert_exit_code(0);
    assert_eq!(
        (&cli.list_policies()[0]["mode"], &cli.list_policies()[0]["wave"]),
        (&json!("paused"), &json!(2))
    );

    cli.edit_in_console("default", "mdoe", "observe").await;
    cli.run_on_stack("policy export")
        .await
        .assert_exit_code(1)
        .assert_contains("not exported: default: mdoe");
    let diff = cli.run_on_stack("policy diff p.yaml -o json").await.assert_exit_code(3);
    assert!(
        diff.assert_contains("token needs `dynamodb:GetItem`").json()["overwriteToken"].is_null()
    );
    // `intake` creates the hash key when it records the edits.
    cli.world.run(&[], Some(jiff::SignedDuration::from_secs(5))).await.unwrap();
    let overwrite = async || {
        let diff = cli.run_on_stack("policy diff p.yaml -o json").await.assert_exit_code(3).json();
        format!("--overwrite {}", diff["overwriteToken"].as_str().unwrap())
    };
    let before_another_edit = overwrite().await;
    cli.edit_in_console("default", "order", "parallel").await;
    cli.apply(&fresh, &before_another_edit).await.assert_exit_code(3);
    cli.apply(&fresh, &overwrite().await).await.assert_exit_code(0);
    assert_eq!(cli.list_policies()[0].get("order"), None);
}

#[tokio::test]
async fn prune_conflicts_with_an_item_created_in_the_console() {
    let cli = TestCli::new("policies: [{id: 'profile:typed'}]").await;
    cli.apply("id: default", "--prune")
        .await
        .assert_exit_code(3)
        .assert_contains("delete profile:typed (conflict");
    assert_eq!(cli.list_policies(), [json!({ "id": "profile:typed" })]);
}

#[tokio::test]
async fn a_console_edit_between_the_read_and_the_write_cancels_the_whole_transaction() {
    let files = parse_items("[{id: default, wave: 1}, {id: 'profile:new'}]", None).unwrap();
    for id in ["default", "profile:new", "profile:pruned"] {
        let cli = TestCli::new("policies: [{id: default}, {id: 'profile:pruned'}]").await;
        let sandbox = &cli.world.sandbox;
        let settings = Settings::from_outputs(|name| Some(sandbox.output(name).into())).unwrap();
        let store = Engine::new_cli_with_stack(
            &sandbox.administrator(sandbox.hub()).sdk_config(),
            settings,
        )
        .store;
        let table = load_policy_table(&store, None).await.unwrap();
        sandbox.put_policy(&json!({ "id": id, "mode": "paused" })).await.unwrap();
        let edited = cli.list_policies();

        let edits = edits(&files, &table.items, true);
        let written = write_policies(&store, &table, &Vec::from_iter(&edits), drop).await;
        assert!(matches!(written, Err(Error::RevisionConflict)), "{id}: {written:?}");
        assert_eq!(cli.list_policies(), edited);
    }
}

#[tokio::test]
async fn large_batch_is_split_within_dynamodb_transaction_limits() {
    let cli = TestCli::new("{}").await;
    let batch = |count, fields: &str| {
        (0..count).map(|n| format!("- {{id: ARN/c{n}, {fields}}}\n")).collect::<String>()
    };
    cli.apply(&batch(250, "wave: 1"), "").await.assert_exit_code(0).assert_contains("250 created");
    assert_eq!((cli.list_policies().len(), cli.count_table_writes()), (250, 3));
    let large_batch = batch(30, &format!("description: {}", "x".repeat(150_000)));
    cli.apply(&large_batch, "").await.assert_exit_code(0).assert_contains("30 updated");
    assert_eq!(cli.count_table_writes(), 5);
    cli.run_on_stack("policy diff p.yaml")
        .await
        .assert_exit_code(0)
        .assert_contains("0 to update, 0 to delete, 30 unchanged");
}

/// Generates an item with non-canonical spellings, as entered in the console.
fn generate_console_item(rng: &mut fastrand::Rng, number: usize) -> Value {
    let edge_cases =
        ["1.30", "off", "true", "", " x ", "a: b", "x\n\n", "null", "007", "#", "é\u{1b}", "---"];
    let mut pick_edge_case = || edge_cases[rng.usize(..edge_cases.len())];
    let values = json!({ format!("{}k", pick_edge_case()): pick_edge_case(), "list": [pick_edge_case(), 1, 0.5, null, false], "map": { "S": pick_edge_case() } });
    let choices = json!({
        "Mode": ["", "OBSERVE", "paused"],
        "custom_cni": [null, "Cilium", "none"],
        "applyOn": [[], "create, Schedule"],
        "hold-after-upgrade": ["90 minutes", "0"],
        "wave": [3, "4"],
        "description": edge_cases,
        "windows": ["any", { "days": "weekends", "hours": "1:00-3:00", "timezone": "utc" }],
        "addons": [
            { "aws-node": "Skip", "coredns": { "configuration": values } },
            { "CoreDNS": { "configuration": values.to_string(), "version": { "1.30": "latest" }, "deny": "1.10" } },
        ],
    });
    let mut item = json!({ "id": format!("{ARN}/C{number}") });
    for (field, values) in choices.as_object().unwrap() {
        let values = values.as_array().unwrap();
        if let Some(value) = values.get(rng.usize(..=values.len())) {
            item[field] = value.clone();
        }
    }
    item
}

#[tokio::test]
async fn export_then_apply_changes_nothing_and_fills_an_empty_table_with_the_same_policies() {
    let (console_input, mut rng) = (TestCli::new("{}").await, fastrand::Rng::with_seed(5));
    for number in 0..150 {
        console_input.world.sandbox.seed_policy(&generate_console_item(&mut rng, number)).unwrap();
    }
    let before = console_input.list_policies();
    let remove_fingerprints = |text: &str| {
        text.lines().filter(|line| !line.contains("fingerprint")).collect::<Vec<_>>().join("\n")
    };
    for export in ["policy export", "policy export -o json"] {
        let exported = console_input.run_on_stack(export).await.assert_exit_code(0).stdout;
        console_input
            .apply(&exported, "--prune")
            .await
            .assert_exit_code(0)
            .assert_contains("150 unchanged");
        assert_eq!(
            (console_input.count_table_writes(), &console_input.list_policies()),
            (0, &before)
        );

        let empty = TestCli::new("{}").await;
        empty.apply(&exported, "").await.assert_exit_code(0).assert_contains("150 created");
        assert_eq!(
            remove_fingerprints(&empty.run_on_stack(export).await.stdout),
            remove_fingerprints(&exported)
        );
        empty.apply(&exported, "").await.assert_exit_code(0).assert_contains("150 unchanged");
        assert_eq!(empty.count_table_writes(), 2);
    }
}

#[tokio::test]
async fn explain_gives_the_same_levels_from_files_and_from_the_table() {
    let cli = TestCli::new("{}").await;
    cli.run_on_stack("policy explain --cluster shop")
        .await
        .assert_exit_code(0)
        .assert_contains("No item covers");
    cli.apply(include_str!("../../examples/policies/fleet.yaml"), "").await.assert_exit_code(0);
    let stored = cli.run_on_stack("policy explain --cluster shop").await.assert_exit_code(0);
    let offline = cli.run(&format!("policy explain --cluster {ARN}/shop --policy p.yaml")).await;
    // The two commands have different hash keys.
    let remove_hashes = |output: &str| {
        Vec::from_iter(output.split(' ').filter(|word| !word.starts_with("hash:"))).join(" ")
    };
    assert_eq!(remove_hashes(&offline.stdout), remove_hashes(&stored.stdout));
    let rows =
        stored.stdout.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    let rows: Vec<_> = rows.collect();
    for row in [
        "mode enforce account:111122223333",
        "wave 2 profile:production",
        "order serial (built in)",
        "addons.kube-proxy.action skip the cluster",
    ] {
        assert!(rows.contains(&row.into()), "{row}\n{}", stored.stdout);
    }
    assert!(!stored.stdout.contains("dedicated"));
    cli.run_on_stack("policy explain --cluster shop --show-values")
        .await
        .assert_contains("dedicated");

    cli.edit_in_console("profile:production", "wave", "last").await;
    cli.run_on_stack("policy explain --cluster shop")
        .await
        .assert_exit_code(3)
        .assert_contains("profile:production: wave:");
}

#[tokio::test]
async fn the_schema_command_prints_the_published_file() {
    let printed = TestCli::new("{}").await.run("policy schema").await.assert_exit_code(0);
    assert_eq!(printed.stdout, include_str!("../../docs/policy.schema.json"));
}
