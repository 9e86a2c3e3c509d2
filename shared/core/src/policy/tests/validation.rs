//! Invalid input and its error messages.

use serde_json::json;

use super::*;
use crate::arn::AllowedAccounts;

#[test]
fn all_problems_of_a_file_are_reported_with_positions() {
    let text = "\
id: default
custmCni: cilium
addons:
  vpc-cin: skip
  coredns: { action: snyc }
---
id: prod
---
id: ACCOUNT
wave: soon
---
id: Default
---
id: 'profile:p'
cniMode: chained
addons:
  vpc-cni: remove
";
    assert_eq!(
        format_validation_problems(text),
        "\
p.yaml:2:1: default: custmCni: unknown field; did you mean `customCni`?
p.yaml:4:3: default: addons.vpc-cin: unknown add-on; did you mean `vpc-cni`?
p.yaml:5:22: default: addons.coredns.action: unknown value; did you mean `sync`?
p.yaml:7:5: item 2: id: not a cluster ARN, account:<id>, profile:<name> or default; a name does not identify a cluster, so write arn:aws:eks:<region>:<account>:cluster/prod
p.yaml:10:7: account:111122223333: wave: not a whole number in range; write one such as 0 or 2
p.yaml:12:1: default: id: already used at line 1 of p.yaml; merge the two items
p.yaml:17:3: profile:p: addons.vpc-cni.action: `remove` contradicts `cniMode: chained`, as a chained CNI needs vpc-cni; use `sync` or `skip`, or say `cniMode: replace` if the CNI replaces it
"
    );
}

#[test]
fn each_invalid_field_is_reported_with_a_fix() {
    let top = [
        ("mode: off", "mode: unknown value; use one of enforce, observe, paused"),
        ("mode: [observe]", "expected a single value, and found a list"),
        ("mode: observe, MODE: enforce", "mode: given twice"),
        ("customCni: true", "name the other CNI"),
        ("customCni: none.", "not a name"),
        ("customCni: ｃｉｌｉｕｍ", "not a name"),
        ("customCni: off", "or write none"),
        ("customCni: aws-node", "not a custom CNI"),
        ("applyOn: [upgrades]", "did you mean `upgrade`?"),
        ("holdAfterUpgrade: 7", "a number and a unit"),
        ("holdAfterUpgrade: -1h", "not a duration"),
        ("holdAfterUpgrade: 400d", "longer than 365 days"),
        ("wave: -1", "whole number"),
        ("profile: gone", "there is no item `profile:gone`"),
        (
            "formatVersion: 2, future: x",
            "format 2 is newer than this release, which reads format 1; upgrade",
        ),
        ("coredns: skip", "it belongs directly under `addons`"),
        ("version: latest", "it belongs under addons.<name>"),
        ("addons: [coredns]", "expected a map"),
        ("addons: {action: skip}", "a field, not an add-on"),
        ("addons: {kube-dns: skip}", "did you mean `coredns`?"),
        ("addons: {amazon-vpc-cni: skip}", "did you mean `vpc-cni`?"),
        ("addons: {aws-ebs-csi-drivr: skip}", "did you mean `aws-ebs-csi-driver`?"),
        ("addons: {aws-node: skip, vpc-cni: sync}", "addons.vpc-cni: given twice"),
        ("addons: {adot: remove}", "`remove` is only for"),
        ("addons: {adot: {action: ensure}}", "`ensure` is only for"),
        ("windows: nightly", "not a window"),
        ("windows: {hours: '02:00-04:00'}", "needs a time zone"),
        ("windows: {hours: '02:00-02:00', timeZone: UTC}", "can never open"),
        ("windows: {days: [], timeZone: UTC}", "can never open"),
        ("windows: {hours: '10pm-4am', timeZone: UTC}", "24-hour clock"),
        ("windows: {hours: '22:00-25:00', timeZone: UTC}", "24-hour clock"),
        ("windows: {days: mondy, timeZone: UTC}", "did you mean `monday`?"),
        ("windows: {timeZone: Berlin}", "did you mean `Europe/Berlin`?"),
        ("windows: {timeZone: EST}", "use an IANA name"),
    ];
    let addon = [
        ("version: 1.30", "{\"1.30\": latest}"),
        ("version: v1.20.4", "add the build"),
        ("version: lastest", "did you mean `latest`?"),
        ("version: {1.3: latest}", "write \"1.30\""),
        ("version: {1.33: latest, v1.33: default}", "given twice"),
        ("version: {1.33: , '*': latest}", "no version is given"),
        ("deny: [v1.x]", "a version or its start"),
        ("timeout: 0", "would fail every step"),
        ("serviceAccountRoleArn: cni-role", "not a role's ARN"),
        ("action: remove, force: yes", "write true or false"),
        ("force: true", "valid only beside `action: remove`"),
        ("action: sync, force: true", "valid only beside `action: remove`"),
        ("mode: observe", "it belongs at the top"),
    ];
    let addon =
        addon.map(|(fields, message)| (format!("addons: {{coredns: {{{fields}}}}}"), message));
    for (fields, message) in
        top.map(|(fields, message)| (fields.to_owned(), message)).into_iter().chain(addon)
    {
        let problems = format_validation_problems(&format!("{{id: PROD, {fields}}}"));
        assert_contains(&problems, message);
        assert_eq!(problems.lines().count(), 1, "{problems}");
    }
}

#[test]
fn each_invalid_file_is_rejected_with_its_cause() {
    for (text, message) in [
        ("# only a note", "holds no policy"),
        ("id:\nmode: observe", "id: expected a single value, and found nothing"),
        ("id: 111122223333", "did you mean `account:111122223333`?"),
        ("id: defualt", "did you mean `default`?"),
        ("{id: 'profile:a', profile: b}", "a profile cannot name a profile"),
        (
            "{id: default, addons: {coredns: {action: remove, force: true}}}",
            "only in a cluster's own item",
        ),
        ("id: default\n  mode: observe", "p.yaml:2:7: not YAML or JSON"),
        ("addons: {coredns: {version: {*: latest}}}", "in quotes"),
        ("id: !Ref Cluster", "a YAML tag"),
        ("```yaml\nid: default\n```", "p.yaml:1:1: not YAML or JSON: a Markdown code fence"),
        ("// ours\n{\n\"id\": \"default\"}", "p.yaml:1:1: not YAML or JSON: a // comment"),
        ("id:\u{a0}default\nmode: observe", "p.yaml:1:1: not YAML or JSON: a no-break space"),
        ("just words", "expected a map"),
        ("&a [*a]", "a value that holds it"),
        (r#"{"id": {"S": "default"}, "mode": "observe"}"#, "mode: not a DynamoDB String"),
        (r#"{"Items": [], "LastEvaluatedKey": {"id": {"S": "x"}}}"#, "one page of a longer reply"),
    ] {
        assert_contains(&format_validation_problems(text), message);
    }
}

#[test]
fn force_is_validated_when_an_id_is_assigned() {
    let item = parse_valid_items("addons: {coredns: {action: remove, force: true}}").remove(0);
    assert!(item.clone().with_id(PolicyId::Cluster(get_prod_arn())).is_ok());
    assert_contains(
        &format_problems(&item.with_id(PolicyId::Default).unwrap_err()),
        "only in a cluster's own item",
    );
}

fn format_stored_problems(
    item: &serde_json::Value,
    allowed_accounts: Option<&AllowedAccounts>,
) -> String {
    format_problems(&Stored::from_dynamo(item, allowed_accounts).item.err().unwrap_or_default())
}

#[test]
fn numeric_version_is_rejected_as_ambiguous() {
    for field in [json!({ "version": { "N": "1.3" } }), json!({ "deny": { "NS": ["1.3"] } })] {
        let item =
            json!({ "id": { "S": "default" }, "addons": { "M": { "coredns": { "M": field } } } });
        assert_contains(&format_stored_problems(&item, None), "a Number is ambiguous as a version");
    }
}

#[test]
fn non_canonical_stored_id_is_invalid() {
    for (stored_id, exact) in
        [("Default", "default"), (&format!("{PROD} "), PROD), ("profile:Web", "profile:web")]
    {
        let message = format_stored_problems(&json!({ "id": { "S": stored_id } }), None);
        assert_contains(&message, &format!("covers nothing; create it again as `{exact}`"));
    }
    assert_contains(&format_stored_problems(&json!({}), None), "with an id");
}

#[test]
fn id_outside_the_allowed_accounts_is_invalid() {
    let allowed_accounts = AllowedAccounts {
        partition: "aws".into(),
        accounts: ["111122223333".into()].into(),
        organization: false,
    };
    let message =
        |id: &str| format_stored_problems(&json!({ "id": { "S": id } }), Some(&allowed_accounts));
    assert_eq!(message(PROD), "");
    for id in
        ["account:999999999999", &PROD.replace("1111", "9999"), &PROD.replace(":aws:", ":aws-cn:")]
    {
        assert_contains(&message(id), "outside the stack's reach");
    }
}

#[test]
fn no_problem_quotes_a_configuration_value() {
    for values in [
        "hunter2",
        "[hunter2]",
        "{a: hunter2, a: hunter2}",
        "{TOKEN:hunter2}",
        "{TOKEN hunter2}",
        "{TOKEN: abc,hunter2}",
        "{TOKEN=hunter2: x}",
        "'{\"a\": \"hunter2'",
        "\"a: hunter2\\n---\\nb: hunter2\"",
        "{a: *hunter2}",
        "{a: !hunter2 x}",
        "{a: @hunter2}",
        "{[hunter2]: x}",
    ] {
        let message = format_validation_problems(&format!(
            "addons:\n  coredns:\n    configuration: {values}"
        ));
        assert!(
            message.starts_with("p.yaml:3:")
                && !message.contains("hunter2")
                && !message.contains('@'),
            "{values}: {message}"
        );
    }
}

#[test]
fn no_problem_quotes_text_pasted_into_any_field_or_key() {
    let in_addon = |fields: String| format!("addons: {{coredns: {{{fields}}}}}");
    let mut values: Vec<_> = (FIELDS.iter())
        .filter(|field| !["id", "description", "fingerprint"].contains(field))
        .map(|field| format!("{field}: TEXT"))
        .collect();
    let addon_keys = fields::AddonKey::ALL.iter().filter(|key| key.as_ref() != "configuration");
    values.extend(addon_keys.map(|key| in_addon(format!("{key}: TEXT"))));
    values.extend(fields::WindowKey::ALL.iter().map(|key| format!("windows: {{{key}: TEXT}}")));
    values.extend([
        "addons: {coredns: TEXT}".into(),
        "addons: {token: TEXT}".into(),
        "TEXT".into(),
    ]);
    let keys = [
        "id: TEXT".into(),
        "TEXT: x".into(),
        "addons: {TEXT: skip}".into(),
        "windows: {TEXT: x}".into(),
        "id: {S: default}, TEXT: x".into(),
        in_addon("TEXT: x".into()),
        in_addon("version: {TEXT: latest}".into()),
        in_addon("configuration: {TEXT: ''}".into()),
        in_addon("configuration: {TEXT: 1, TEXT: 2}".into()),
    ];
    let assert_redacted = |fields: &String, text: &str| {
        let item = format!("{{{}}}", fields.replace("TEXT", &json!(text).to_string()));
        let messages = format_validation_problems(&item);
        assert!(!messages.is_empty() && !messages.contains("hunter2"), "{item}: {messages}");
    };
    for text in [r#"{"token":"hunter2"}"#, "token: hunter2", "TOKEN=hunter2"] {
        values.iter().chain(&keys).for_each(|fields| assert_redacted(fields, text));
        let messages = format_stored_problems(&json!({ "id": { "S": text } }), None);
        assert!(
            messages.starts_with("(redacted): id") && !messages.contains("hunter2"),
            "{messages}"
        );
    }
    // One word is a valid profile name or CNI name.
    values.retain(|fields| !fields.starts_with("profile") && !fields.starts_with("customCni"));
    values.iter().for_each(|fields| assert_redacted(fields, "hunter2"));
}

#[test]
fn control_characters_in_input_are_escaped() {
    let message = format_validation_problems(
        r#"{id: "a\nb", "k\e[2J": 1, mode: "x\u202ey", addons: {"\r\a": skip}}"#,
    );
    assert_eq!(message.lines().count(), 4, "{message}");
    assert!(message.chars().all(|c| c == '\n' || c.is_ascii_graphic() || c == ' '), "{message:?}");
}

#[test]
fn input_over_a_limit_is_rejected_and_input_at_it_is_accepted() {
    let configured = |values: String| {
        format!("{{id: default, addons: {{coredns: {{configuration: {values}}}}}}}")
    };
    let nested = |depth| configured(format!("{}1{}", "{a: ".repeat(depth), "}".repeat(depth)));
    let deepest = parse_valid_items(&nested(limits::CONFIGURATION_DEPTH));
    assert_eq!(
        parse_valid_items(&json!({ "Items": [deepest[0].to_dynamo()] }).to_string()),
        deepest
    );
    assert_contains(
        &format_validation_problems(&nested(limits::CONFIGURATION_DEPTH + 1)),
        "nested more than 20 levels",
    );
    assert_contains(
        &format_validation_problems(&"[".repeat(100_000)),
        "nested more than 64 levels",
    );

    let sized = |bytes| configured(format!("{{a: {}}}", "x".repeat(bytes)));
    assert_eq!(format_validation_problems(&sized(limits::ITEM_BYTES - 100)), "");
    assert_contains(
        &format_validation_problems(&sized(limits::ITEM_BYTES)),
        "default: larger than 200 KiB",
    );
    let keyed = |count| {
        let values: Vec<_> = (0..count).map(|n| format!("K{n:04}: x")).collect();
        configured(format!("{{{}: {{{}}}}}", "k".repeat(980), values.join(", ")))
    };
    assert_eq!(format_validation_problems(&keyed(4096)), "");
    assert_contains(
        &format_validation_problems(&keyed(4097)),
        "configuration values take more than 4 MiB",
    );
    assert_contains(
        &format_validation_problems(&" ".repeat(limits::FILE_BYTES + 1)),
        "larger than 32 MiB",
    );
    assert_contains(
        &format_validation_problems(&format!("windows: [{}]", "{timeZone: UTC},".repeat(51))),
        "more than 50 windows",
    );

    let doubling = (1..60).map(|n| format!("a{n}: &a{n} [*a{0}, *a{0}]\n", n - 1));
    let bomb = format!("a0: &a0 x\n{}", doubling.collect::<String>());
    assert_contains(&format_validation_problems(&bomb), "aliases expand");
    assert_contains(
        &format_validation_problems(&configured(json!(bomb).to_string())),
        "aliases expand",
    );
    let shared = parse_valid_items(
        "- {id: default, addons: &all {coredns: skip}}\n- {id: PROD, addons: *all}",
    );
    assert_eq!(shared[0].fields(), shared[1].fields());
}

#[test]
fn only_the_first_100_problems_are_reported() {
    const NOTICE: &str = "there are more problems than these 100; correct them to see the rest";
    let count_problems = |messages: String| {
        (
            messages.lines().filter(|line| *line != NOTICE).count(),
            messages.trim_end().ends_with(NOTICE),
        )
    };
    let numbers = |count: usize| json!(vec![1; count]).to_string();
    assert_eq!(count_problems(format_validation_problems(&numbers(100))), (100, false));
    assert_eq!(count_problems(format_validation_problems(&numbers(101))), (100, true));
    assert_eq!(count_problems(format_validation_problems(&"1\n---\n".repeat(1000))), (100, true));
    assert_eq!(
        count_problems(format_validation_problems(&format!("applyOn: {}", numbers(1000)))),
        (100, true)
    );

    // The syntax error at the end is never reached.
    let messages = format_validation_problems(&format!("{} }}", numbers(10_000)));
    assert!(messages.starts_with("p.yaml:1:2: item 1: ") && !messages.contains("not YAML"));

    let attributes = (0..1000).map(|index| (format!("a{index}"), json!({ "S": "x" })));
    let mut item = serde_json::Value::from_iter(attributes);
    item["id"] = json!({ "S": "default" });
    assert_eq!(count_problems(format_stored_problems(&item, None)), (100, true));

    let nested = format!("a: {}", numbers(limits::NODES));
    assert_contains(&format_validation_problems(&nested), "more than 2000000 keys and values");
}
