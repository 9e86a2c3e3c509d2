//! Applying files to a table.

use super::*;

fn apply(files: &[Item], stored: &[Stored]) -> Vec<Stored> {
    let after = |edit: Edit| edit.new.map(Stored::from).or(edit.old.cloned());
    edits(files, stored, false).into_iter().filter_map(after).collect()
}

/// The console changes one attribute and keeps the others, including the stamp.
fn edit_in_console(stored: &[Stored], wave: u32) -> Vec<Stored> {
    let mut item = stored[0].item.as_ref().unwrap().to_dynamo();
    item["wave"] = serde_json::json!({ "N": wave.to_string() });
    vec![Stored::from_dynamo(&item, None)]
}

fn export_and_set(stored: &[Stored], wave: u32) -> Vec<Item> {
    let mut item = stored[0].item.clone().unwrap().exported();
    item.fields.wave = Some(wave);
    vec![item]
}

fn has_conflicts(files: &[Item], stored: &[Stored]) -> bool {
    edits(files, stored, true).iter().any(|edit| edit.conflict)
}

#[test]
fn console_edit_conflicts_until_it_is_exported() {
    let applied = apply(&parse_valid_items("{id: default, wave: 1}"), &[]);
    let next = parse_valid_items("{id: default, wave: 2}");
    assert!(!has_conflicts(&next, &applied) && !has_conflicts(&[], &applied));

    let edited = edit_in_console(&applied, 9);
    assert!(has_conflicts(&next, &edited) && has_conflicts(&[], &edited));
    assert!(has_conflicts(&export_and_set(&applied, 2), &edited));
    assert!(!has_conflicts(&export_and_set(&edited, 2), &edited));
    let reconciled = apply(&parse_valid_items("{id: default, wave: 9}"), &edited);
    assert!(!has_conflicts(&next, &reconciled));
}

#[test]
fn stale_export_conflicts_with_a_console_rollback() {
    let console_items = parse_table("{id: default, wave: 1}");
    let file = export_and_set(&console_items, 2);
    let rolled_back = edit_in_console(&apply(&file, &console_items), 1);
    assert!(has_conflicts(&file, &rolled_back));
}

#[test]
fn restrictive_items_are_written_first_and_deleted_last() {
    let order =
        |edits: Vec<Edit>| edits.iter().map(|edit| edit.id.as_str()).collect::<Vec<_>>().join(" ");
    let all = "[{id: default}, {id: ACCOUNT}, {id: PROD}, {id: 'profile:p'}]";
    assert_eq!(
        order(edits(&parse_valid_items(all), &[], false)),
        expand_placeholders("profile:p PROD ACCOUNT default")
    );
    assert_eq!(
        order(edits(&[], &parse_table(all), true)),
        expand_placeholders("default ACCOUNT PROD profile:p")
    );
    let observing = parse_valid_items("[{id: PROD}, {id: default, mode: observe}]");
    assert_eq!(order(edits(&observing, &[], false)), expand_placeholders("default PROD"));
}

#[test]
fn change_description_includes_values_except_configuration() {
    let old = parse_valid_items("{id: default, mode: enforce, wave: 1, addons: {vpc-cni: skip}}");
    let new = parse_valid_items(
        "{id: default, mode: observe, addons: {coredns: {configuration: {a: b}}}}",
    );
    assert_eq!(
        Item::describe_changes(old.first(), new.first()),
        ["mode: enforce -> observe", "wave: 1 -> unset", "addons.vpc-cni.action: skip -> unset"]
    );
    assert_eq!(Item::describe_changes(None, new.first()), ["mode: observe"]);
    let described = parse_valid_items("{id: default, description: 'token: hunter2'}");
    assert_eq!(Item::describe_changes(None, described.first()), ["description: changed"]);
}
