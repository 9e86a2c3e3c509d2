//! Recorded manifests on the real API server: customized, then synced, adopted and removed, with a
//! diff of all objects after each.

use std::collections::{BTreeMap, BTreeSet};

use addonkeeper_core::outcome::Status;
use addonkeeper_sandbox::{
    Catalog,
    kube::{Backend, list_leaf_fields},
};
use addonkeeper_scenario::{Event, Options, Scenario, World};
use serde_json::{Value, json};

use crate::recorded::get_recordings_directory;

type Snapshot = BTreeMap<String, Value>;

const ROLE: &str = "arn:aws:iam::111122223333:role/cni";

/// A recording's objects, with the installer's placeholders filled in.
fn load_manifest(file: &str) -> Vec<Value> {
    let text =
        std::fs::read_to_string(get_recordings_directory().join("manifests").join(file)).unwrap();
    let text = text.replace("%s.dkr.ecr.%s.%s", &addonkeeper_sandbox::kube::registry("eu-west-1"));
    // A release manifest has its minor's last patch version. An earlier tag makes a sync necessary.
    let text = match file.strip_prefix("vpc-cni.").and_then(|rest| rest.strip_suffix(".yaml")) {
        Some(tag) => {
            text.replace(&format!(":{tag}"), &format!(":{}.0", tag.rsplit_once('.').unwrap().0))
        }
        None => text,
    };
    let mut objects: Vec<Value> = match serde_json::from_str::<Value>(&text) {
        Ok(list) => list["items"].as_array().unwrap().clone(),
        Err(_) => serde_saphyr::from_multiple(&text).unwrap(),
    };
    for service in objects.iter_mut().filter(|object| object["kind"] == "Service") {
        service["spec"]["clusterIP"] = "10.100.0.10".into();
    }
    if objects.iter().any(|object| object["metadata"]["name"] == "aws-node") {
        // With no field besides its name it would have no manager, and no snapshot would show it.
        let metadata = json!({"name": "aws-node", "labels": {"k8s-app": "aws-node"}});
        objects.push(json!({"kind": "ServiceAccount", "metadata": metadata}));
    }
    objects
}

/// What users commonly change, by object.
fn get_customizations(addon: &str) -> Value {
    let pod = |spec: Value| json!({"template": {"spec": spec}});
    match addon {
        "vpc-cni" => json!({
            "ServiceAccount/aws-node": {"metadata": {"annotations": {"eks.amazonaws.com/role-arn": ROLE}}},
            "DaemonSet/aws-node": {"spec": pod(json!({"containers": [{"name": "aws-node", "env": [
                {"name": "ENABLE_PREFIX_DELEGATION", "value": "true"}, {"name": "WARM_IP_TARGET", "value": "5"},
            ]}]}))},
        }),
        "coredns" => {
            let mut spec =
                pod(json!({"tolerations": [{"key": "dedicated", "operator": "Exists"}]}));
            spec["replicas"] = 3.into();
            let corefile = ".:53 {\n  health\n  ready\n  forward . /etc/resolv.conf\n}\ncorp.example {\n  forward . 10.9.9.9\n}\n";
            json!({"Deployment/coredns": {"spec": spec}, "ConfigMap/coredns": {"data": {"Corefile": corefile}}})
        }
        _ => json!({"DaemonSet/kube-proxy": {"spec": pod(json!({"containers": [
            {"name": "kube-proxy", "resources": {"requests": {"cpu": "250m"}}},
        ]}))}}),
    }
}

/// One recording on the real API server, accessed with only the shipped RBAC.
struct ManifestFixture {
    world: World,
    addon: &'static str,
    last_snapshot: Snapshot,
    writes: usize,
}

/// The writes and object changes of one run.
struct RunDiff {
    writes: Vec<String>,
    /// Each changed or removed field, as `Kind/name .path`.
    changed: BTreeSet<String>,
    added: BTreeSet<String>,
    deleted: BTreeSet<String>,
}

impl ManifestFixture {
    async fn new(file: &str, kubernetes: &str, addon: &'static str) -> Self {
        let scenario = json!({
            "stack": {"KubernetesAccess": "provided", "PassableRoles": ROLE},
            "clusters": [{"name": "prod", "version": kubernetes, "kubernetes": {
                "access": "rbac", "nodes": 1, "bootstrap": false,
                "objects": load_manifest(file), "patches": get_customizations(addon),
            }}],
        });
        let options = Options {
            kubernetes: Backend::real(0).unwrap(),
            catalog: Some(
                Catalog::recorded(&get_recordings_directory().join("catalogue")).unwrap(),
            ),
            ..Options::default()
        };
        let scenario: Scenario = serde_json::from_value(scenario).unwrap();
        let world = World::new(&scenario, options).await.unwrap();
        let mut fixture = Self { world, addon, last_snapshot: Snapshot::new(), writes: 0 };
        fixture.last_snapshot = fixture.snapshot().await;
        fixture
    }

    async fn snapshot(&self) -> Snapshot {
        let arn = self.world.arn("prod").unwrap();
        self.world.sandbox.kubernetes(arn).await.unwrap().snapshot().await.unwrap()
    }

    /// Runs with this policy for the add-on, and none for the others.
    async fn run(&mut self, settings: Value, status: Status) -> RunDiff {
        let mut addons = json!({"vpc-cni": "skip", "coredns": "skip", "kube-proxy": "skip"});
        let cni = if settings["action"] == "remove" { "cilium" } else { "none" };
        addons[self.addon] = settings;
        let events = json!([
            {"putPolicy": {"id": "${prod}", "customCni": cni, "addons": addons}},
            {"at": "10m", "trigger": {}},
        ]);
        let events: Vec<Event> = serde_json::from_value(events).unwrap();
        let report = self.world.run(&events, None).await.unwrap();
        let last = &report.outcomes.last().unwrap().outcome;
        assert_eq!(last.status, status, "{report}");

        let writes = report.writes[self.writes..].iter().map(|write| write.text.clone()).collect();
        self.writes = report.writes.len();
        let now = self.snapshot().await;
        let before = std::mem::replace(&mut self.last_snapshot, now);
        let (changed, added, deleted) = Default::default();
        let mut diff = RunDiff { writes, changed, added, deleted };
        for (name, old) in &before {
            let Some(new) = self.last_snapshot.get(name) else {
                diff.deleted.insert(name.clone());
                continue;
            };
            assert_eq!(old["metadata"]["uid"], new["metadata"]["uid"], "{name} was recreated");
            let (old, new) = (list_leaf_fields(old), list_leaf_fields(new));
            let changed = old.keys().filter(|path| old.get(*path) != new.get(*path));
            diff.changed.extend(changed.map(|path| format!("{name} {path}")));
            let added = new.keys().filter(|path| !old.contains_key(*path));
            diff.added.extend(added.map(|path| format!("{name} {path}")));
        }
        diff.added
            .extend(self.last_snapshot.keys().filter(|name| !before.contains_key(*name)).cloned());
        diff
    }

    fn assert_customized(&self) {
        for (name, expected) in get_customizations(self.addon).as_object().unwrap() {
            let found = &self.last_snapshot[name];
            assert!(addonkeeper_sandbox::kube::matches(expected, found), "{name} is now {found}");
        }
    }
}

fn get_workload(addon: &str) -> (&'static str, &'static [&'static str]) {
    match addon {
        "vpc-cni" => (
            "DaemonSet/aws-node",
            &[r#"containers[name="aws-node"]"#, r#"initContainers[name="aws-vpc-cni-init"]"#],
        ),
        "coredns" => ("Deployment/coredns", &[r#"containers[name="coredns"]"#]),
        _ => ("DaemonSet/kube-proxy", &[r#"containers[name="kube-proxy"]"#]),
    }
}

/// `unmigratable_fields` has the path suffixes of fields that differ from EKS's defaults and cannot
/// be migrated to configuration values.
async fn assert_sync_adoption_and_removal(
    file: &str,
    kubernetes: &str,
    addon: &'static str,
    unmigratable_fields: &[&str],
) {
    let (workload, containers) = get_workload(addon);
    let images = containers
        .iter()
        .map(|container| format!("{workload} .spec.template.spec.{container}.image"));
    let force = json!({"action": "remove", "force": true});

    let mut fixture = ManifestFixture::new(file, kubernetes, addon).await;
    let sync = fixture.run(json!({"version": "latest"}), Status::Succeeded).await;
    assert_eq!(sync.writes, [format!("patch {workload}")]);
    assert_eq!(sync.changed, images.collect());
    assert_eq!((sync.added.len(), sync.deleted.len()), (0, 0));

    let mut adopt = json!({"version": "compatible", "selfManaged": "adopt"});
    if !unmigratable_fields.is_empty() {
        let blocked = fixture.run(adopt.clone(), Status::Blocked).await;
        assert_eq!((blocked.changed.len(), blocked.added.len(), blocked.deleted.len()), (0, 0, 0));
        adopt["conflicts"] = "overwrite".into();
    }
    // The managed add-on sets its own tags, labels, rules and new fields. Customizations are
    // preserved.
    let adoption = fixture.run(adopt, Status::Succeeded).await;
    assert!(adoption.writes.iter().all(|write| write.contains(&format!("Addon {addon}"))));
    assert!(adoption.writes.iter().any(|write| write.starts_with("CreateAddon")));
    assert_eq!(adoption.deleted, BTreeSet::new());
    let eks_managed_fields =
        [".image", "app.kubernetes.io/version", r#""VPC_CNI_VERSION"].value"#, ".spec.versions"];
    let unexpected = adoption.changed.iter().filter(|path| {
        !eks_managed_fields.iter().chain(unmigratable_fields).any(|end| path.ends_with(end))
    });
    assert_eq!(Vec::from_iter(unexpected), Vec::<&String>::new());
    fixture.assert_customized();

    let removal = fixture.run(force.clone(), Status::Succeeded).await;
    let preserve = if addon == "vpc-cni" { " preserve" } else { "" };
    assert_eq!(removal.writes[0], format!("DeleteAddon {addon}{preserve}"));
    assert_eq!(removal.writes.len() > 1, addon == "vpc-cni");
    let is_shared =
        |name: &&String| name.starts_with("CustomResource") || name.ends_with("/amazon-vpc-cni");
    assert_eq!(removal.deleted.iter().find(is_shared), None);
    assert!(removal.deleted.contains(workload) && removal.changed.is_empty());
    drop(fixture);

    let removal =
        ManifestFixture::new(file, kubernetes, addon).await.run(force, Status::Succeeded).await;
    let named = removal.writes.iter().map(|write| write.replace("delete ", ""));
    assert_eq!(removal.deleted, named.collect());
    assert!(removal.deleted.contains(workload));
    assert!(!removal.deleted.iter().any(|name| name.starts_with("CustomResourceDefinition")));
    assert_eq!((removal.changed.len(), removal.added.len()), (0, 0));
}

macro_rules! manifest_tests {
    ($($name:ident: $($argument:expr),+;)+) => {$(
        #[tokio::test]
        #[ignore = "needs ADDONKEEPER_RECORDINGS and the control plane of tests/real.sh"]
        async fn $name() {
            assert_sync_adoption_and_removal($($argument),+).await;
        }
    )+};
}

manifest_tests! {
    vpc_cni_1_12_changes_only_as_planned: "cluster-1.25.json", "1.25", "vpc-cni", &[];
    vpc_cni_1_18_changes_only_as_planned: "vpc-cni.v1.18.6.yaml", "1.33", "vpc-cni", &[];
    vpc_cni_1_19_changes_only_as_planned: "vpc-cni.v1.19.6.yaml", "1.33", "vpc-cni", &[];
    vpc_cni_1_20_changes_only_as_planned: "vpc-cni.v1.20.5.yaml", "1.33", "vpc-cni", &[];
    vpc_cni_1_21_changes_only_as_planned: "vpc-cni.v1.21.2.yaml", "1.33", "vpc-cni", &[];
    vpc_cni_1_22_changes_only_as_planned: "vpc-cni.v1.22.4.yaml", "1.33", "vpc-cni", &[];
    coredns_1_9_changes_only_as_planned: "cluster-1.25.json", "1.25", "coredns", &["httpGet.port", "capabilities.drop"];
    coredns_1_13_changes_only_as_planned: "coredns-1.33.json", "1.33", "coredns", &[];
    kube_proxy_1_25_changes_only_as_planned: "cluster-1.25.json", "1.25", "kube-proxy", &[];
}
