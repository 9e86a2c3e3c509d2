//! Checks the planner's and the sandbox's assumptions about the VPC CNI against upstream's release
//! manifests.

use std::collections::{BTreeMap, BTreeSet};

use addonkeeper_core::{
    image::Image, outcome::AddonResult, reason::Reason, version::AddonVersion, vpc_cni,
};
use addonkeeper_sandbox::kube::{Backend, get_agent_version};
use addonkeeper_scenario::{Options, Scenario, World};
use serde_json::{Value, json};

use crate::recorded::get_recordings_directory;

/// Each release's objects.
fn load_releases() -> BTreeMap<AddonVersion, Vec<Value>> {
    let entries = std::fs::read_dir(get_recordings_directory().join("vpc-cni-releases")).unwrap();
    let load_release = |path: std::path::PathBuf| {
        let text = std::fs::read_to_string(&path).unwrap();
        let version = path.file_stem().unwrap().to_str().unwrap().parse().unwrap();
        (version, serde_saphyr::from_multiple(&text).unwrap())
    };
    entries.map(|entry| load_release(entry.unwrap().path())).collect()
}

fn find_kind<'a>(objects: &'a [Value], kind: &str) -> &'a Value {
    objects.iter().find(|object| object["kind"] == kind).unwrap()
}

fn list_items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// A DaemonSet's images, by container name.
fn list_images(daemon_set: &Value) -> BTreeMap<&str, &str> {
    let pod = &daemon_set["spec"]["template"]["spec"];
    let containers = list_items(&pod["containers"]).chain(list_items(&pod["initContainers"]));
    containers
        .map(|container| {
            (container["name"].as_str().unwrap(), container["image"].as_str().unwrap())
        })
        .collect()
}

/// The ClusterRole as (API group, resource, verb).
fn list_permissions(objects: &[Value]) -> BTreeSet<(&str, &str, &str)> {
    let mut permissions = BTreeSet::new();
    for rule in list_items(&find_kind(objects, "ClusterRole")["rules"]) {
        let list_words = |key: &str| list_items(&rule[key]).map(|word| word.as_str().unwrap());
        for group in list_words("apiGroups") {
            for resource in list_words("resources") {
                permissions.extend(list_words("verbs").map(|verb| (group, resource, verb)));
            }
        }
    }
    permissions
}

#[test]
#[ignore = "needs the recordings"]
fn recorded_releases_have_the_agents_and_probes_that_the_planner_and_the_sandbox_assume() {
    let mut agents = Vec::new();
    for (version, objects) in load_releases() {
        let daemon_set = find_kind(&objects, "DaemonSet");
        let image = list_images(daemon_set).remove("aws-eks-nodeagent");
        let agent = image.map(|image| Image::parse(image).unwrap().version().unwrap());
        let simulated = get_agent_version(&version.to_string()).map(|tag| tag.parse().unwrap());
        assert_eq!(simulated, agent, "{version}");
        agents.extend(agent.map(|agent| (version, agent)));
        let has_socket = daemon_set.to_string().contains("/ipamd.sock");
        assert_eq!(has_socket, version >= vpc_cni::FIRST_WITH_PROBE_SOCKET, "{version}");
    }
    assert_eq!(agents, vpc_cni::AGENTS);
}

#[test]
#[ignore = "needs the recordings"]
fn recorded_patch_releases_add_only_the_rules_in_the_table() {
    let releases = Vec::from_iter(load_releases());
    let mut added = BTreeSet::new();
    for minor in releases.chunk_by(|a, b| a.0.minor_version() == b.0.minor_version()) {
        let last = list_permissions(&minor[minor.len() - 1].1);
        for pair in minor.windows(2) {
            let new = &list_permissions(&pair[1].1) - &list_permissions(&pair[0].1);
            added.extend(new.intersection(&last).map(|permission| (pair[1].0, *permission)));
        }
    }
    // v1.18.4 added this permission, which only ANNOTATE_POD_IP uses.
    added.retain(|(_, permission)| *permission != ("", "pods", "patch"));
    let expected = vpc_cni::ADDED_RULES.iter().flat_map(|(version, group, resource, verbs)| {
        verbs.iter().map(move |verb| (*version, (*group, *resource, *verb)))
    });
    assert_eq!(added, expected.collect());
}

/// Patches the first release of each minor to the last, with a ClusterRole that can be read and
/// with one that cannot.
#[tokio::test]
#[ignore = "needs ADDONKEEPER_RECORDINGS and the control plane of tests/real.sh"]
async fn a_patch_within_each_minor_ends_with_upstream_images_or_blocks() {
    let releases = Vec::from_iter(load_releases());
    let minors = releases.chunk_by(|a, b| a.0.minor_version() == b.0.minor_version());
    let mut blocked = Vec::new();
    for minor in minors.filter(|minor| minor.len() > 1) {
        let ((first, objects), (last, expected)) = (&minor[0], &minor[minor.len() - 1]);
        for access in ["rbac", "entries"] {
            let target = format!("{last}-eksbuild.1");
            let scenario: Scenario = serde_json::from_value(json!({
                "catalogue": [{"addon": "vpc-cni", "version": target, "defaultFor": ["1.34"]}],
                "clusters": [{"name": "prod", "version": "1.34", "kubernetes": {
                    "access": access, "nodes": 1, "bootstrap": false, "objects": objects,
                }}],
                "policies": [{"id": "default"}],
                "events": [{"trigger": {}}],
            }))
            .unwrap();
            let options = Options { kubernetes: Backend::real(0).unwrap(), ..Options::default() };
            let world = World::new(&scenario, options).await.unwrap();
            let report = world.run_scenario().await.unwrap();
            let cluster = world.sandbox.kubernetes(world.arn("prod").unwrap()).await.unwrap();
            let live = cluster.get(&"DaemonSet/aws-node".parse().unwrap()).await.unwrap().unwrap();
            let outcome = &report.outcomes.last().unwrap().outcome.addons[1];
            let expected = if outcome.reason == Reason::MissingPermission {
                blocked.push(format!("{first} {access}"));
                objects
            } else {
                assert_eq!(outcome.result, AddonResult::Updated, "{first}: {report}");
                expected
            };
            assert_eq!(
                list_images(&live),
                list_images(find_kind(expected, "DaemonSet")),
                "{first}"
            );
            println!("{first} to {last}, {access}: {}", outcome.message);
        }
    }
    assert_eq!(blocked, ["v1.11.0 rbac", "v1.15.0 rbac", "v1.21.0 rbac"]);
}
