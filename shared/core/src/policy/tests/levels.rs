//! Merging.

use serde_json::json;

use super::*;
use crate::addon::Addon::{CoreDns, KubeProxy, VpcCni};

fn resolve_invalid(table: &[Stored]) -> String {
    match resolve(&get_prod_arn(), table) {
        PolicyResolution::Invalid(lines) => lines.join("\n"),
        other => panic!("{other:#?}"),
    }
}

#[test]
fn other_accounts_other_clusters_and_unnamed_profiles_cover_nothing() {
    let others = "[{id: 'account:999999999999'}, {id: 'profile:p'}, {id: 'arn:aws:eks:eu-west-1:111122223333:cluster/prod'}]";
    assert_eq!(resolve(&get_prod_arn(), &parse_table(others)), PolicyResolution::NoPolicy);
}

#[test]
fn an_empty_item_syncs_the_three_defaults() {
    let policy = resolve_valid(&[Item::empty(PolicyId::Default).into()]);
    assert_eq!(
        policy.addons,
        [KubeProxy, VpcCni, CoreDns].map(|addon| (addon, AddonPolicy::default())).into()
    );
    assert_eq!((policy.mode, policy.order), (Mode::Enforce, Order::Serial));
    assert_eq!(policy.apply_on, [ApplyOn::Create, ApplyOn::Upgrade].into());
}

const FOUR_LEVELS: &str = "
- {id: PROD, wave: 4, addons: {coredns: {configuration: {a: {y: 2}}}}}
- {id: 'profile:p', wave: 3, order: parallel, addons: {coredns: {deny: [v2]}}}
- {id: 'profile:unused', mode: paused}
- {id: ACCOUNT, wave: 2, order: serial, mode: observe, profile: P}
- {id: default, wave: 1, mode: enforce, profile: unused, addons: {coredns: {action: ensure, deny: [v1, v2], configuration: {a: {x: 1, y: 1}}}}}
";

#[test]
fn narrowest_level_takes_precedence_and_deny_and_configuration_merge() {
    let policy = parse_policy(FOUR_LEVELS);
    assert_eq!(policy.sources.join(" "), expand_placeholders("default ACCOUNT profile:p PROD"));
    assert_eq!((policy.wave, policy.order, policy.mode), (4, Order::Parallel, Mode::Observe));
    let coredns = &policy.addons[&CoreDns];
    assert_eq!(coredns.action, Action::Ensure);
    assert_eq!(
        json!([coredns.deny, coredns.configuration]),
        json!([["v1", "v2"], {"a": {"x": 1, "y": 2}}])
    );
    assert_eq!(
        find_referenced_profile(&get_prod_arn(), &parse_table(FOUR_LEVELS)),
        Some(PolicyId::Profile("p".into()))
    );
}

#[test]
fn explain_names_the_level_of_each_value() {
    let rows = explain(&get_prod_arn(), &parse_table(FOUR_LEVELS)).unwrap();
    let rows: String = rows
        .iter()
        .map(|row| format!("{} {} [{}]\n", row.field, row.value, row.from.join(" ")))
        .collect();
    for row in [
        "wave 4 [PROD]",
        "profile \"p\" [ACCOUNT]",
        "order \"parallel\" [profile:p]",
        "addons.coredns.deny [\"v1\",\"v2\"] [default profile:p]",
        "addons.coredns.configuration.a.x 1 [default]",
        "addons.coredns.configuration.a.y 2 [PROD]",
        "addons.vpc-cni.version \"default\" []",
    ] {
        assert_contains(&rows, &expand_placeholders(row));
    }
}

#[test]
fn paused_at_any_level_takes_precedence() {
    let levels = "[{id: default, A}, {id: ACCOUNT, B}, {id: 'profile:p', C}, {id: PROD, mode: enforce, profile: p}]";
    for slot in [" A}", " B}", " C}"] {
        let text = [" A}", " B}", " C}"]
            .iter()
            .fold(levels.replace(slot, " mode: paused}"), |text, other| text.replace(other, "}"));
        assert_eq!(parse_policy(&text).mode, Mode::Paused, "{text}");
    }
}

#[test]
fn only_a_change_of_cni_drops_the_inherited_mode_and_action() {
    let wide = "{id: default, customCni: calico, cniMode: chained, addons: {vpc-cni: {action: ensure, version: latest}}}";
    for (cni, mode, action) in [
        ("cilium", CniMode::Replace, Action::Skip),
        ("none", CniMode::Replace, Action::Sync),
        ("Calico", CniMode::Chained, Action::Ensure),
    ] {
        let policy = parse_policy(&format!("[{wide}, {{id: PROD, customCni: {cni}}}]"));
        assert_eq!((policy.cni_mode, policy.addons[&VpcCni].action), (mode, action), "{cni}");
        assert!(policy.addons[&VpcCni].version.is_some());
    }
    let unchanged =
        parse_policy("[{id: default, addons: {vpc-cni: observe}}, {id: PROD, customCni: none}]");
    assert_eq!(unchanged.addons[&VpcCni].action, Action::Observe);
}

#[test]
fn a_version_map_replaces_the_inherited_one_whole() {
    let policy = parse_policy(
        "- {id: default, addons: {coredns: {version: {'*': latest}}, kube-proxy: {version: latest}}}\n\
         - {id: PROD, addons: {coredns: {version: {1.33: compatible}}}}",
    );
    let choice = |kubernetes: &str| {
        policy.addons[&CoreDns].version.as_ref().unwrap().get_choice(kubernetes.parse().unwrap())
    };
    assert_eq!((choice("1.33"), choice("1.34")), (Some(VersionChoice::Compatible), None));
    assert!(
        policy.addons[&CoreDns].is_cluster_level_version
            && !policy.addons[&KubeProxy].is_cluster_level_version
    );
}

#[test]
fn an_empty_list_of_triggers_means_none_and_a_blank_one_is_inherited() {
    let triggers = |own| {
        parse_policy(&format!("[{{id: default, applyOn: schedule}}, {{id: PROD, applyOn: {own}}}]"))
            .apply_on
    };
    assert_eq!(triggers("[]"), [].into());
    assert_eq!(triggers("''"), [ApplyOn::Schedule].into());
}

#[test]
fn contradictions_are_checked_after_merging() {
    let chained = "{id: default, customCni: cilium, cniMode: chained}";
    let removed = parse_table(&format!("[{chained}, {{id: PROD, addons: {{vpc-cni: remove}}}}]"));
    assert_contains(
        &resolve_invalid(&removed),
        "`remove` contradicts `cniMode: chained` (set in default)",
    );
    for action in ["sync", "ensure"] {
        let own = format!("{{id: PROD, customCni: cilium, addons: {{vpc-cni: {action}}}}}");
        assert_contains(
            &resolve_invalid(&parse_table(&own)),
            &format!("`{action}` contradicts cilium replacing the VPC CNI"),
        );
        assert_eq!(parse_policy(&format!("[{chained}, {own}]")).cni_mode, CniMode::Chained);
    }
    assert_eq!(
        parse_policy("{id: PROD, addons: {vpc-cni: remove}}").addons[&VpcCni].action,
        Action::Remove
    );
}

#[test]
fn an_invalid_or_missing_level_blocks_and_never_falls_back() {
    for id in ["default", "ACCOUNT", "profile:p"] {
        let broken = json!({ "id": { "S": expand_placeholders(id) }, "mod": { "S": "observe" } });
        let mut table = parse_table("[{id: PROD, profile: p}, {id: 'profile:p'}]");
        table.retain(|stored| stored.id != id);
        table.insert(0, Stored::from_dynamo(&broken, None));
        assert_contains(
            &resolve_invalid(&table),
            &expand_placeholders(&format!("{id}: mod: unknown field; did you mean `mode`?")),
        );
    }
    let missing =
        parse_table("[{id: default}, {id: PROD, profile: prodution}, {id: 'profile:production'}]");
    assert_contains(
        &resolve_invalid(&missing),
        "there is no item `profile:prodution`; did you mean `production`?",
    );
}

#[test]
fn batch_reports_only_the_problems_that_it_introduces() {
    let stored = parse_table(
        "[{id: PROD, addons: {vpc-cni: remove}}, {id: 'account:999999999999', profile: gone}]",
    );
    let check = |text| {
        let mut batch = Batch::default();
        batch.read("p.yaml", text, None);
        format_problems(&batch.check(&stored))
    };
    assert_eq!(check("{id: default, customCni: cilium}"), "");
    assert_contains(
        &check("{id: default, customCni: cilium, cniMode: chained}"),
        "cluster/Prod: addons.vpc-cni.action: `remove` contradicts",
    );
}

#[test]
fn duplicate_items_for_one_cluster_are_invalid() {
    let both = parse_valid_items("[{id: PROD}, {addons: {coredns: skip}}]").into_iter();
    let both = both.map(|item| item.with_id(PolicyId::Cluster(get_prod_arn())).unwrap().into());
    assert_contains(
        &resolve_invalid(&both.collect::<Vec<_>>()),
        "another item is for the same cluster",
    );
}
