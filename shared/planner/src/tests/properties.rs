//! The product's invariants, held by the planner over random clusters and policies.
//!
//! That the cluster itself is never modified holds by type: a step has no write that could.

use std::collections::BTreeMap;

use addonkeeper_core::{
    addon::Addon,
    image::Image,
    outcome::{AddonOutcome, AddonResult, Found, Outcome},
    policy::{Action, CniMode, Conflicts, Mode, Policy, PolicyResolution, VersionChoice},
    reason::Reason,
    run::Trigger,
    step::{Kind, Purpose, Step, Write},
};
use fastrand::Rng;
use jiff::SignedDuration;
use serde_json::json;

use super::{
    fixture::Fixture,
    model::{self, Model, list_versions, pick},
};
use crate::cluster::{run_start, run_step};

fn generate_policy(rng: &mut Rng, model: &Model) -> PolicyResolution {
    let is_cluster_level = rng.bool();
    let mut item = json!({
        "id": if is_cluster_level { model.cluster.arn.to_string() } else { "default".into() },
        "mode": pick(rng, &["enforce", "enforce", "enforce", "enforce", "enforce", "enforce", "observe", "paused"]),
        "order": pick(rng, &["serial", "parallel"]),
    });
    if rng.bool() {
        (item["customCni"], item["cniMode"]) =
            (json!("cilium"), json!(pick(rng, &["replace", "replace", "chained"])));
    }
    for addon in Addon::DEFAULTS.iter().filter(|_| rng.u8(..5) > 0).collect::<Vec<_>>() {
        let action = pick(rng, &["sync", "sync", "ensure", "observe", "skip", "remove", "remove"]);
        let (exact, denied) = (
            pick(rng, &list_versions(addon)).to_string(),
            pick(rng, &list_versions(addon)).to_string(),
        );
        item["addons"][addon.as_str()] = json!({
            "action": action,
            "version": pick(rng, &[None, Some("latest"), Some("compatible"), Some(&exact)]),
            "deny": (rng.u8(..4) == 0).then_some([&denied]),
            "selfManaged": pick(rng, &["in-place", "adopt"]),
            "conflicts": pick(rng, &["preserve", "preserve", "overwrite"]),
            "onFailure": pick(rng, &["revert", "halt"]),
            "configuration": (rng.u8(..4) == 0).then(|| json!({"podLabels": {"asked": "for"}})),
            "force": (is_cluster_level && action == "remove" && rng.u8(..4) == 0).then_some(true),
        });
    }
    let items =
        addonkeeper_core::policy::parse_items(&item.to_string(), None).unwrap_or_else(|problems| {
            // Contradictions within one item are found as it is read.
            assert!(
                problems.iter().all(|problem| problem.to_string().contains("vpc-cni")),
                "{item}: {problems:?}"
            );
            Vec::new()
        });
    let items: Vec<_> = items.into_iter().filter(|_| rng.u8(..20) > 0).map(Into::into).collect();
    addonkeeper_core::policy::resolve(&model.cluster.arn, &items)
}

/// Checks one step against the cluster as it really is, which the planner may not be able to see.
fn check_step(model: &Model, policy: &Policy, addon: &Addon, step: &Step) {
    let desired = &policy.addons[addon];
    let (workload, running) = (model.workloads.get(addon), model.version(addon));
    assert_eq!(policy.mode, Mode::Enforce, "only an enforcing policy writes");
    assert!(
        !matches!(desired.action, Action::Skip | Action::Observe),
        "skip and observe write nothing"
    );
    assert!(
        !model.readable || workload.is_none_or(|workload| workload.owner.is_none()),
        "another tool's workload is not modified"
    );

    if step.purpose == Purpose::Remove {
        assert_eq!(desired.action, Action::Remove, "only `remove` removes");
        let disabled = model.disabled.contains(addon) && model.readable;
        let unneeded = model.nodes == 0
            || disabled
            || match (addon, &model.cilium) {
                (Addon::KubeProxy, Some(cilium)) => {
                    cilium.replaces_kube_proxy && cilium.direct_to_api_server
                }
                (Addon::CoreDns, _) => model.other_dns > 0,
                _ => false,
            };
        let declared = *addon != Addon::VpcCni
            || (policy.custom_cni.is_some() && policy.cni_mode == CniMode::Replace);
        assert!(
            desired.force || (unneeded && declared),
            "nothing that the cluster depends on is removed"
        );
        match &step.write {
            Write::Create { .. } => assert_eq!(
                model.nodes, 0,
                "a workload is imported into EKS only where no node could run it"
            ),
            Write::DeleteObjects { objects, .. } => assert!(
                model.other_dns == 0 || objects.iter().all(|object| object.kind != Kind::Service)
            ),
            _ => {}
        }
        return;
    }
    assert_ne!(desired.action, Action::Remove);
    let replaced = policy.custom_cni.is_some() && policy.cni_mode == CniMode::Replace;
    assert!(
        !(replaced && *addon == Addon::VpcCni),
        "a replaced vpc-cni is never created, updated or revived"
    );
    assert!(running.is_some() || desired.action == Action::Ensure, "sync never installs");
    assert!(
        !(model.readable && model.disabled.contains(addon)),
        "a workload observed as disabled is never enabled"
    );
    let Some(to) = step.to() else {
        return assert_eq!(
            step.write,
            Write::Delete { preserve: true },
            "cleaning up keeps the workload"
        );
    };

    // Without access, `ensure` may take over a workload whose version and settings it cannot see.
    let is_unobserved_adoption = !model.readable && matches!(step.write, Write::Create { .. });
    if step.purpose != Purpose::Revert {
        let pinned = desired.is_cluster_level_version
            && matches!(
                desired.version.as_ref().and_then(|rule| rule.get_choice(model.cluster.kubernetes)),
                Some(VersionChoice::Exact(_))
            );
        assert!(pinned || is_unobserved_adoption || running <= Some(to), "no downgrade");
        assert!(
            !desired.deny.iter().any(|prefix| prefix.covers(&to)),
            "a denied version is never a target or an intermediate version"
        );
    }
    if *addon == Addon::VpcCni && !matches!(step.write, Write::Create { overwrite: false, .. }) {
        assert!(
            running.is_none_or(|running| running.minor.abs_diff(to.minor) <= 1),
            "vpc-cni moves one minor at a time"
        );
    }
    let has_manual_label =
        |values: &Option<String>| values.as_ref().is_some_and(|values| values.contains("by-hand"));
    match (&step.write, workload) {
        (Write::Update { settings, overwrite, .. }, _) => {
            let live = &model.managed[addon].settings;
            assert!(live.role.is_none() || settings.role == live.role, "the role is sent again");
            assert!(
                !has_manual_label(&live.values) || has_manual_label(&settings.values),
                "configuration values survive"
            );
            assert!(
                !overwrite || desired.conflicts == Conflicts::Overwrite,
                "edits are overwritten only when asked"
            );
        }
        (Write::Create { settings, .. }, Some(workload)) if !is_unobserved_adoption => {
            assert_eq!(settings.role.as_ref(), model.roles.get(addon), "the role is migrated");
            assert!(
                workload.pod_labels.is_empty() || has_manual_label(&settings.values),
                "live settings are migrated"
            );
            assert!(
                workload.containers[0].image.starts_with(model::REGISTRY)
                    || desired.conflicts == Conflicts::Overwrite,
                "a mirror is kept"
            );
        }
        (Write::Patch { images, template: None, .. }, _) => {
            let (from, to) =
                (Image::parse(&images[0].from).unwrap(), Image::parse(&images[0].to).unwrap());
            assert_eq!(from.at(to.version().unwrap(), to.is_minimal()), to, "only the tag changes");
        }
        _ => {}
    }
}

fn check_outcome(before: &Model, model: &Model, policy: &Policy, outcome: &Outcome) {
    for addon in &outcome.addons {
        let managed = model.managed.get(&addon.name);
        if !model.readable {
            assert!(
                !addon.verified && addon.found != Some(Found::Absent),
                "what could not be seen is neither verified nor absent"
            );
            assert!(addon.reason != Reason::Absent || addon.result == AddonResult::Removed);
        }
        if matches!(addon.result, AddonResult::Updated | AddonResult::Installed) {
            let has_pod_failure = |model: &Model| {
                model
                    .workloads
                    .get(&addon.name)
                    .is_some_and(|workload| workload.health.pod_failure.is_some())
            };
            assert!(
                !has_pod_failure(model) || has_pod_failure(before),
                "an unhealthy add-on is no success"
            );
            let role = |model: &Model| {
                model.managed.get(&addon.name).and_then(|managed| managed.settings.role.clone())
            };
            assert!(
                role(before).is_none() || role(before) == role(model),
                "a lost role is no success"
            );
        }
        let desired = &policy.addons[&addon.name];
        if addon.result == AddonResult::Updated && !desired.configuration.is_empty() {
            assert!(
                managed
                    .and_then(|managed| managed.settings.values.as_ref())
                    .is_some_and(|values| values.contains("asked")),
                "a setting that was not delivered is no success"
            );
        }
    }
}

/// Runs `trigger` until it is quiescent, and checks each write. Returns its outcome and write count.
fn run_to_end(fixture: &mut Fixture, trigger: Trigger) -> (Outcome, usize) {
    let (input, version) = (fixture.to_input(), fixture.model.cluster.kubernetes);
    let (mut decision, mut run) = (input.to_decision(), run_start::build_run(&input, trigger));
    run_start::supersede_runs(&mut decision, &input, &mut run, "A second run.", |_| true);
    run_start::open_run(&mut decision, &input, run, None, version);
    fixture.apply(decision);
    fixture.finish_runs();
    let writes = std::mem::take(&mut fixture.writes);
    for (addon, step, model) in &writes {
        let policy = fixture.resolution.policy().expect("only a valid policy writes");
        check_step(model, policy, addon, step);
    }
    (fixture.state.last_run.clone().unwrap().outcome, writes.len())
}

/// Names the seed of a case that fails.
struct SeedReporter(u64);

impl Drop for SeedReporter {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("in the case with seed {}", self.0);
        }
    }
}

#[test]
fn invariants_hold_on_random_clusters_and_policies() {
    let mut results = BTreeMap::<_, usize>::new();
    for seed in 0..4000 {
        let (_case, rng) = (SeedReporter(seed), &mut Rng::with_seed(seed));
        let before = Model::random(rng);
        let resolution = generate_policy(rng, &before);
        let trigger = pick(rng, &[Trigger::Create, Trigger::Upgrade, Trigger::Manual]);
        let fixture = &mut Fixture::from_model(before.clone(), resolution.clone());
        let preview = fixture.with_run_input(|input| {
            fixture.decide(|inventory| {
                run_step::preview_run(
                    &fixture.state.history,
                    trigger,
                    input,
                    inventory,
                    fixture.now,
                )
            })
        });
        let (first, write_count) = run_to_end(fixture, trigger);
        let Some(policy) = resolution.policy().filter(|policy| policy.mode == Mode::Enforce) else {
            continue;
        };
        check_outcome(&before, &fixture.model, policy, &first);
        assert!(
            write_count == 0 || preview.addons.iter().any(|addon| addon.result.is_change()),
            "a preview shows that something will change"
        );
        first
            .addons
            .iter()
            .for_each(|addon| *results.entry(addon.result.to_string()).or_default() += 1);

        let is_final = |addon: &AddonOutcome| {
            !(addon.result.is_failure()
                || addon.result == AddonResult::Waiting
                || addon.result == AddonResult::Blocked && addon.found == Some(Found::Unknown))
        };
        if first.addons.iter().all(is_final) {
            fixture.now += SignedDuration::from_hours(1);
            assert_eq!(run_to_end(fixture, trigger).1, 0, "a second run plans nothing");
        }
    }
    println!("{results:?}");
    assert!(
        results.len() == 9 && results.values().all(|count| *count >= 20),
        "the cases reach every result: {results:?}"
    );
}
