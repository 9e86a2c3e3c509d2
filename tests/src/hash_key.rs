//! The installation's hash key: which hashes depend on it, and which callers create it.

use std::collections::BTreeSet;

use addonkeeper_core::hash_key::HashKey;
use addonkeeper_engine::store::{get_or_create_hash_key, load_cluster_state, read_hash_key};
use addonkeeper_scenario::{Options, Scenario, World};
use serde_json::{Value, json};

use crate::cli::TestCli;

const CONFIGURED_CLUSTER: &str = "
clusters: [{ name: prod, version: '1.34', defaults: managed }]
policies: [{ id: default, addons: { coredns: { configuration: { podAnnotations: { pin: '1234' } } } } }]
events:
  - putPolicy: { id: default, addons: { coredns: { configuration: { podAnnotations: { pin: '4321' } } } } }
  - { at: 1m, trigger: {} }
";

async fn create_world(scenario: &str) -> World {
    World::new(&Scenario::parse(scenario).unwrap(), Options::default()).await.unwrap()
}

/// Every string of 32 hexadecimal digits in `text`.
fn extract_hashes(text: &str) -> BTreeSet<String> {
    let words = text.split(|character: char| !character.is_ascii_hexdigit());
    words.filter(|word| word.len() == 32).map(String::from).collect()
}

async fn read_stored_key(world: &World) -> Option<HashKey> {
    read_hash_key(&world.build_cli_engine().unwrap().store).await.unwrap()
}

#[tokio::test]
async fn two_installations_with_the_same_history_share_no_hash() {
    let mut installations = Vec::new();
    for _ in 0..2 {
        // On loopback the key comes from the operating system, and not from the seed.
        let options = Options { loopback: true, ..Options::default() };
        let world =
            World::new(&Scenario::parse(CONFIGURED_CLUSTER).unwrap(), options).await.unwrap();
        let report = world.run_scenario().await.unwrap();
        let hash_key = read_stored_key(&world).await.unwrap();
        let intent = report.audit.iter().find(|record| record["kind"] == "intent").unwrap();
        assert_eq!(intent["changes"][0]["after"], hash_key.hash(r#""4321""#));
        assert!(report.audit.iter().any(|record| record["kind"] == "policy-edit"));

        let cluster = world.arn("prod").unwrap().parse().unwrap();
        let state = load_cluster_state(&world.build_cli_engine().unwrap().store, &cluster)
            .await
            .unwrap()
            .value;
        assert_eq!(json!(state.latest)["policy"]["hash"], intent["policyHash"]);
        let published = json!([report.audit, report.events, report.alerts]).to_string();
        assert!(!published.contains(&json!(hash_key).to_string()));
        installations.push(extract_hashes(&published));
    }
    // Two values, two item fingerprints, the policy and the request token.
    assert!(installations[0].len() >= 6, "{installations:?}");
    assert!(installations[0].is_disjoint(&installations[1]), "{installations:?}");
}

#[tokio::test]
async fn concurrent_creators_get_the_same_key_and_cache_it() {
    let world = create_world("{}").await;
    let engines = [(); 4].map(|()| world.build_cli_engine().unwrap());
    let get_keys = || {
        let requests = engines.iter().map(|engine| get_or_create_hash_key(&engine.store));
        futures::future::try_join_all(requests)
    };
    let keys = json!(get_keys().await.unwrap());
    assert_eq!(keys, Value::from(vec![json!(read_stored_key(&world).await.unwrap()); 4]));
    let call_count = world.sandbox.calls().len();
    assert_eq!(json!(get_keys().await.unwrap()), keys);
    assert_eq!(world.sandbox.calls().len(), call_count);
}

#[tokio::test]
async fn read_only_commands_use_the_stored_key_and_never_create_it() {
    let cli = TestCli::new(CONFIGURED_CLUSTER).await;
    cli.write("p.yaml", "{id: 'profile:p', addons: {coredns: {configuration: {a: '1234'}}}}");
    let commands =
        ["plan --cluster prod -o json", "policy explain --cluster prod", "policy diff p.yaml"];
    let mut temporary_hashes = BTreeSet::new();
    for command in commands {
        temporary_hashes
            .extend(extract_hashes(&cli.run_on_stack(command).await.assert_exit_code(0).stdout));
    }
    assert_eq!(temporary_hashes.len(), commands.len());
    assert!(cli.world.sandbox.items("StateTable").unwrap().is_empty());

    let store = &cli.world.build_cli_engine().unwrap().store;
    let expected = get_or_create_hash_key(store).await.unwrap().hash(r#""1234""#);
    for command in commands {
        cli.run_on_stack(command).await.assert_exit_code(0).assert_contains(&expected);
    }
}
