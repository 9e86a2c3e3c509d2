//! Equivalent input formats and spellings.

use serde_json::json;

use super::*;
use crate::addon::Addon;

const YAML: &str = r#"id: PROD
customCni: cilium
cniMode: chained
applyOn: [create, policy-change]
holdAfterUpgrade: 2d
wave: 2
windows: { days: [mon, tue, wed], hours: "22:00-04:00", timeZone: Europe/Berlin }
addons:
  kube-proxy: skip
  vpc-cni:
    action: sync
    selfManaged: in-place
    force: false
    version: { "1.30": v1.20.4-eksbuild.2, "*": default }
    deny: [v1.20, v1.21.0]
    configuration: { env: { SNAT: "true", Mode: "off" }, replicas: 3, debug: false }
"#;

fn build_console_item() -> serde_json::Value {
    json!({
        "id": { "S": PROD },
        " Custom_CNI": { "S": "Cilium " },
        "cni-mode": { "S": "CHAINED" },
        "apply_on": { "SS": ["PolicyChange", "create"] },
        "HoldAfterUpgrade": { "S": "48 Hours" },
        "wave": { "N": "2" },
        "mode": { "S": "" },
        "order": { "NULL": true },
        "description": { "S": "typed at night" },
        "windows": { "L": [{ "M": {
            "Days": { "S": "Monday - Wed" },
            "hours": { "S": "22:00 – 4:00" },
            "timezone": { "S": "europe/berlin" },
        } }] },
        "addons": { "M": {
            "Kube_Proxy": { "M": { "Action": { "S": "Skip" } } },
            "coredns": { "M": {} },
            "aws-node": { "M": {
                "action": { "S": "sync" },
                "self-managed": { "S": "InPlace" },
                "force": { "S": "False" },
                "timeout": { "S": " " },
                "version": { "M": { "v1.30": { "S": "1.20.4-eksbuild.2" }, "*": { "S": "Default" } } },
                "deny": { "S": "1.21.0, 1.20" },
                "configuration": { "S": "env:\n  SNAT: 'true'\n  Mode: off\nreplicas: 3\ndebug: false" },
            } },
        } },
    })
}

#[test]
fn every_form_and_spelling_gives_the_same_policy() {
    let item = parse_valid_items(YAML).remove(0);
    let (json, dynamo) = (serde_json::to_string_pretty(&item).unwrap(), item.to_dynamo());
    let forms = [
        format!("\u{feff}{YAML}"),
        YAML.replace('\n', "\r\n"),
        YAML.replace('\n', "  # a note\n\n"),
        format!("---\n# nothing\n---\n{YAML}...\n---\n"),
        YAML.replace("\"1.30\"", "1.30").replace("v1.20,", "1.20,").replace("\"off\"", "off"),
        YAML.replace("force: false", "force: \"false\"").replace("wave: 2", "wave: '2'"),
        YAML.replace("customCni", "CUSTOM_CNI").replace("vpc-cni", "VpcCni"),
        YAML.replace("    action: sync", "    <<: { action: sync, force: true }"),
        format!("\u{feff}[{json}]"),
        json.replace("  ", "\t").replace('\n', "\r\n"),
        serde_json::to_string(&item).unwrap(),
        dynamo.to_string(),
        json!({ "Item": dynamo }).to_string(),
        format!(
            "{:#}",
            json!({ "Items": [dynamo], "Count": 1, "ScannedCount": 1, "ConsumedCapacity": null })
        ),
        build_console_item().to_string(),
    ];
    let expected = parse_policy(YAML);
    for form in forms {
        assert_eq!(parse_policy(&form), expected, "{form}");
    }
    for stored in [dynamo, build_console_item()] {
        assert_eq!(resolve_valid(&[Stored::from_dynamo(&stored, None)]), expected);
    }
}

/// If this fails, every stored hash and fingerprint would change with the release.
#[test]
fn sample_hashes_are_stable() {
    assert_eq!(
        (parse_policy(YAML).hash, parse_valid_items(YAML)[0].fingerprint()),
        ("6f0996019f45ef4fd85f85d604ea9f97".into(), "2aedf08525936d987ff314d85d971695".into())
    );
}

#[test]
fn hash_depends_on_semantics_and_not_syntax() {
    let hash = |fields: &str| parse_policy(&format!("{{id: PROD, {fields}}}")).hash;
    let same = "description: x, mode: enforce, windows: any, addons: {coredns: {timeout: 2700s}}";
    assert_eq!(hash(same), hash(""));
    let different = [
        "",
        "wave: 1",
        "applyOn: []",
        "customCni: cilium",
        "addons: {metrics-server: sync}",
        "addons: {coredns: {version: default}}",
        "addons: {coredns: {configuration: {a: 1}}}",
        "addons: {coredns: {configuration: {a: '1'}}}",
    ];
    let hashes: std::collections::BTreeSet<_> = different.map(hash).into();
    assert_eq!(hashes.len(), different.len());
    let pinned = |id| {
        parse_policy(&format!("{{id: {id}, addons: {{coredns: {{version: v1.2.3-eksbuild.4}}}}}}"))
    };
    assert_ne!(pinned("default").hash, pinned("PROD").hash, "only a cluster's own pin may lower");
}

#[test]
fn configuration_is_preserved_verbatim() {
    let values =
        "{Tag: 1.30, mode: off, id: 007, n: 2, f: 0.5, b: true, s: ' x ', z: null, e: {}, l: []}";
    let expected = json!({
        "Tag": "1.30", "mode": "off", "id": "007", "n": 2, "f": 0.5, "b": true, "s": " x ",
        "z": null, "e": {}, "l": [],
    });
    for form in [values.to_owned(), json!(values).to_string()] {
        let policy =
            parse_policy(&format!("{{id: PROD, addons: {{coredns: {{configuration: {form}}}}}}}"));
        assert_eq!(json!(policy.addons[&Addon::CoreDns].configuration), expected);
    }
}

#[test]
fn a_configuration_key_with_a_colon_and_no_value_is_null() {
    for values in ["a:\n      b: 1", "{a: , b: 1}", "{b: 1, a:}", "{a: ~, b: 1}", "b: 1\n      a:"]
    {
        let policy = parse_policy(&format!(
            "id: PROD\naddons:\n  coredns:\n    configuration:\n      {values}"
        ));
        let configuration = &policy.addons[&Addon::CoreDns].configuration;
        assert_eq!(json!(configuration), json!({"a": null, "b": 1}), "{values}");
    }
}

#[test]
fn records_show_configuration_only_as_paths_and_hashes() {
    let with = |token| {
        format!("{{id: PROD, addons: {{coredns: {{configuration: {{env: {{TOKEN: {token}}}}}}}}}}}")
    };
    let (old, new) = (parse_valid_items(&with("hunter2")), parse_valid_items(&with("hunter3")));
    let hash_key = crate::hash_key::HashKey::new([1; 32]);
    let changes = Item::changes(old.first(), new.first(), &hash_key);
    assert_eq!(
        changes.iter().map(|c| &c.path).collect::<Vec<_>>(),
        ["addons.coredns.configuration.env.TOKEN"]
    );
    let policy = parse_policy(&with("hunter2"));
    assert_eq!(
        policy.redact(&hash_key)["addons"]["coredns"]["configuration"]["env.TOKEN"],
        json!(changes[0].before)
    );
    assert!(!format!("{changes:?} {policy:?} {old:?}").contains("hunter"));
}

#[test]
fn flags_override_an_item_like_a_narrower_level() {
    let item = || {
        parse_valid_items("{id: PROD, customCni: calico, cniMode: chained, addons: {vpc-cni: sync, coredns: {action: remove, force: true}}}").remove(0)
    };
    let flagged = item().with_flags(Some("Cilium"), &[Addon::CoreDns]).unwrap();
    assert_eq!(
        flagged,
        parse_valid_items("{id: PROD, customCni: cilium, addons: {coredns: skip}}")[0]
    );
    assert_eq!(item().with_flags(Some("calico"), &[]).unwrap(), item());
    let typo = item().with_flags(None, &["vpc-cin".parse().unwrap()]).unwrap_err();
    assert_contains(&format_problems(&typo), "--skip: unknown add-on; did you mean `vpc-cni`?");
}

#[test]
fn schema_accepts_the_canonical_form_and_rejects_typos() {
    let schema = jsonschema::validator_for(&schema()).unwrap();
    assert!(schema.is_valid(&json!(parse_valid_items(YAML))));
    assert!(!schema.is_valid(&json!({ "customCNI": "cilium" })));
    assert!(!schema.is_valid(&json!({ "addons": { "coredns": { "action": "skipp" } } })));
}

#[test]
fn the_published_schema_is_current() {
    let published: serde_json::Value =
        serde_json::from_str(include_str!("../../../../../docs/policy.schema.json")).unwrap();
    assert!(published == schema(), "run: addonkeeper policy schema > docs/policy.schema.json");
}
