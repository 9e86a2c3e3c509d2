//! Seeded property tests.

use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};
use serde_json::{Value, json};

use super::*;

fn build_seeded_config(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(5),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// Strings that YAML, JSON or DynamoDB could parse as another type.
fn generate_text() -> impl Strategy<Value = String> {
    let edge_cases = [
        "", " ", "1.30", "1", "true", "off", "null", "~", "<<", "S", "*", "a: b", "x\n",
        " x\n\n y", "-", "#", "1e3",
    ];
    // JSON leaves these unescaped, and YAML's grammar does not allow them.
    let character = any::<char>()
        .prop_filter("printable", |c| !matches!(c, '\u{7f}'..='\u{9f}' | '\u{fffe}' | '\u{ffff}'));
    prop_oneof![
        select(edge_cases.to_vec()).prop_map(String::from),
        vec(character, 0..6).prop_map(String::from_iter)
    ]
}

fn generate_configuration() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        generate_text().prop_map(Value::from),
        any::<i64>().prop_map(Value::from),
        select(vec![json!(null), json!(true), json!(0.5), json!(2.0), json!(1e-7), json!(1e21)]),
    ];
    let map = |values| {
        btree_map(generate_text().prop_map(|key| key.replace([':', '='], "")), values, 0..3)
            .prop_map(Value::from_iter)
    };
    map(leaf
        .prop_recursive(3, 8, 3, move |inner| {
            prop_oneof![vec(inner.clone(), 0..3).prop_map(Value::from), map(inner)]
        })
        .boxed())
}

/// Any subset of the fields in `choices`, which maps each field to its possible values.
fn generate_subset(choices: Value) -> impl Strategy<Value = Value> {
    let field = |(key, values): (&String, &Value)| {
        (Just(key.clone()), proptest::option::of(select(values.as_array().unwrap().clone())))
    };
    let fields: Vec<_> = choices.as_object().unwrap().iter().map(field).collect();
    fields.prop_map(|fields| {
        fields.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    })
}

prop_compose! {
    fn generate_item()(
        id in select(vec!["default", "ACCOUNT", "profile:p", "PROD"]),
        description in generate_text(),
        mut item in generate_subset(json!({
            "mode": ["enforce", "observe", "paused"],
            "customCni": ["none", "cilium", "12"],
            "cniMode": ["replace", "chained"],
            "applyOn": [[], ["schedule", "create"]],
            "order": ["serial", "parallel"],
            "holdAfterUpgrade": ["0s", "90m", "1w"],
            "wave": [0, 7],
            "windows": ["any", { "timeZone": "UTC" }, [{ "days": "fri-mon", "hours": "22:00-00:00", "timeZone": "Asia/Tokyo" }]],
        })),
        mut addon in generate_subset(json!({
            "action": ["sync", "observe", "skip"],
            "version": ["latest", "v1.2.3-eksbuild.4", { "1.30": "compatible", "*": "default" }],
            "deny": [["v1.20", "v2"]],
            "serviceAccountRoleArn": ["arn:aws:iam::111122223333:role/a/b"],
            "selfManaged": ["adopt"],
            "conflicts": ["overwrite"],
            "onFailure": ["halt"],
            "timeout": ["61s"],
            "force": [false],
        })),
        name in select(vec!["vpc-cni", "coredns", "vendor_agent"]),
        configuration in generate_configuration(),
    ) -> Item {
        addon["configuration"] = configuration;
        item["addons"] = json!({ name: addon, "kube-proxy": "remove" });
        item["id"] = id.into();
        item["description"] = description.into();
        parse_valid_items(&item.to_string()).remove(0)
    }
}

proptest! {
    #![proptest_config(build_seeded_config(300))]

    #[test]
    fn storing_or_exporting_an_item_and_reading_it_back_changes_nothing(item in generate_item()) {
        let item = item.exported();
        let stored = item.to_dynamo();
        prop_assert!(stored.as_object().unwrap().keys().all(|key| FIELDS.contains(&key.as_str())));
        prop_assert_eq!(Stored::from_dynamo(&stored, None), Stored::from(item.clone()));
        for text in [write_yaml(std::slice::from_ref(&item)).unwrap(), json!([item]).to_string(), stored.to_string()] {
            let read = parse_items(&text, None).map(|mut items| items.remove(0).to_dynamo());
            prop_assert_eq!(read, Ok(stored.clone()), "{}", text);
        }
    }

    #[test]
    fn mutated_input_is_parsed_or_rejected_with_single_line_errors(
        item in generate_item(),
        edits in vec((any::<Index>(), 0..4usize, prop_oneof![generate_text(), select(vec!["{", "]", "&a ", "*a", "\n", "\"", ": ", "? ", "|", "---\n"]).prop_map(String::from)]), 1..4),
    ) {
        for text in [write_yaml(std::slice::from_ref(&item)).unwrap(), json!(item).to_string(), item.to_dynamo().to_string()] {
            let mut chars: Vec<_> = text.chars().collect();
            for (at, cut, insert) in &edits {
                let at = at.index(chars.len());
                chars.splice(at..chars.len().min(at + cut), insert.chars());
            }
            let text = String::from_iter(chars);
            let mut batch = Batch::default();
            batch.read("p", &text, None);
            let mut problems = batch.check(&[]);
            let mut table: Vec<_> = batch.items().iter().cloned().map(Stored::from).collect();
            table.extend(serde_json::from_str(&text).map(|item| Stored::from_dynamo(&item, None)));
            problems.extend(explain(&get_prod_arn(), &table).err().unwrap_or_default());
            for problem in problems {
                prop_assert!(!problem.fix.is_empty() && !problem.to_string().contains(char::is_control), "{:?}", problem);
            }
        }
    }
}
