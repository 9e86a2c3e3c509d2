//! A random cluster that serves the planner's reads, and applies its steps immediately.

use std::{collections::BTreeMap, sync::Arc};

use addonkeeper_core::{
    addon::Addon,
    image::Image,
    intent::WriteResponse,
    inventory::*,
    step::{Settings, Write},
    version::AddonVersion,
};
use fastrand::Rng;
use serde_json::json;

pub const REGISTRY: &str = "602401143452.dkr.ecr.eu-west-1.amazonaws.com";

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

/// Six versions of an add-on. All but the first are available, and the fourth is the default.
pub fn list_versions(addon: &Addon) -> Vec<AddonVersion> {
    let minors =
        if *addon == Addon::VpcCni { [17, 18, 19, 20, 21, 22] } else { [30, 31, 32, 33, 33, 34] };
    minors
        .into_iter()
        .zip(1..)
        .map(|(minor, patch)| AddonVersion { major: 1, minor, patch, build: Some(1) })
        .collect()
}

#[derive(Debug, Clone)]
pub struct Model {
    pub cluster: Cluster,
    pub managed: BTreeMap<Addon, Managed>,
    pub workloads: BTreeMap<Addon, Workload>,
    pub disabled: Vec<Addon>,
    pub roles: BTreeMap<Addon, String>,
    pub nodes: u32,
    pub cilium: Option<Cni>,
    pub other_dns: usize,
    pub readable: bool,
    /// Pods of this version never become ready.
    pub crashing: Option<AddonVersion>,
    /// EKS accepts updates and still drops the role.
    pub loses_roles: bool,
}

fn format_image(addon: &Addon, registry: &str, version: AddonVersion) -> String {
    format!(
        "{registry}/{}:{version}",
        if *addon == Addon::VpcCni { "amazon-k8s-cni" } else { addon.as_str() }
    )
}

impl Model {
    /// A readable cluster with `nodes` nodes and no add-on.
    fn new(nodes: u32) -> Self {
        Self {
            cluster: Cluster {
                arn: "arn:aws:eks:eu-west-1:111122223333:cluster/prod".parse().unwrap(),
                created_at: jiff::Timestamp::MIN,
                kubernetes: "1.34".parse().unwrap(),
                rolled_back: false,
                auto_mode: false,
                remote_networks: false,
                ipv6: false,
            },
            managed: BTreeMap::new(),
            workloads: BTreeMap::new(),
            disabled: Vec::new(),
            roles: BTreeMap::new(),
            nodes,
            cilium: None,
            other_dns: 0,
            readable: true,
            crashing: None,
            loses_roles: false,
        }
    }

    /// Three nodes, and each default add-on managed at the version with this index in [`list_versions`].
    pub fn build_managed(index: usize) -> Self {
        let mut model = Self::new(3);
        Addon::DEFAULTS.iter().for_each(|addon| model.install(addon, index));
        model
    }

    pub fn install(&mut self, addon: &Addon, index: usize) {
        let version = list_versions(addon)[index];
        self.set_managed(addon, version, Settings::default());
        self.set_image(addon, format_image(addon, REGISTRY, version));
    }

    pub fn random(rng: &mut Rng) -> Self {
        let nodes = pick(rng, &[0, 3, 3]);
        let cilium = Cni {
            name: "cilium".into(),
            chained: Some(rng.u8(..3) == 0),
            desired: nodes,
            ready: nodes,
            replaces_kube_proxy: rng.bool(),
            direct_to_api_server: rng.bool(),
        };
        let mut model = Self {
            cilium: rng.bool().then_some(cilium),
            other_dns: pick(rng, &[0, 0, 2]),
            readable: rng.u8(..5) > 0,
            loses_roles: rng.u8(..15) == 0,
            ..Self::new(nodes)
        };
        for addon in Addon::DEFAULTS {
            let (version, role) = (
                pick(rng, &list_versions(&addon)),
                rng.bool().then(|| format!("arn:aws:iam::111122223333:role/{addon}")),
            );
            let kind = rng.u8(..7);
            if kind == 0 {
                continue;
            }
            model.disabled.extend((rng.u8(..6) == 0).then(|| addon.clone()));
            let mirrored = kind == 1;
            model.set_image(
                &addon,
                format_image(&addon, if mirrored { "mirror.example" } else { REGISTRY }, version),
            );
            let workload = model.workloads.get_mut(&addon).unwrap();
            workload.owner = (rng.u8(..10) == 0).then(|| "Helm release ours".into());
            if kind >= 4 {
                let values = rng.bool().then(|| "podLabels:\n  kept: by-hand".into());
                model.set_managed(&addon, version, Settings { role, values });
            } else {
                workload.pod_labels.extend(rng.bool().then(|| ("kept".into(), "by-hand".into())));
                model.roles.extend(role.map(|role| (addon, role)));
            }
        }
        let addon = pick(rng, &Addon::DEFAULTS);
        model.crashing = rng.bool().then(|| list_versions(&addon)[pick(rng, &[3, 3, 4, 5])]);
        model
    }

    fn set_managed(&mut self, addon: &Addon, version: AddonVersion, settings: Settings) {
        let managed = Managed {
            version: version.to_string(),
            status: AddonStatus::Active,
            settings,
            pod_identities: 0,
            other_namespace: false,
            issues: Vec::new(),
        };
        self.managed.insert(addon.clone(), managed);
    }

    /// Makes the workload run `image`, creating it if need be.
    fn set_image(&mut self, addon: &Addon, image: String) {
        let (is_dns, disabled) = (*addon == Addon::CoreDns, self.disabled.contains(addon));
        let desired = if disabled {
            0
        } else if is_dns {
            2
        } else {
            self.nodes
        };
        let crashes = desired > 0
            && self.nodes > 0
            && Image::parse(&image).unwrap().version() == self.crashing;
        let workload = self.workloads.entry(addon.clone()).or_insert_with(|| Workload {
            uid: "uid".into(),
            has_rolling_update: true,
            ..Workload::default()
        });
        let name = if *addon == Addon::VpcCni { "aws-node" } else { addon.as_str() };
        workload.containers = vec![Container { name: name.into(), image, ..Container::default() }];
        workload.replicas = is_dns.then_some(desired);
        let (main, pod) = (&workload.containers[0], &mut workload.template.0["spec"]);
        pod["containers"] = json!([{"name": main.name, "image": main.image}]);
        pod["tolerations"] = json!([{"operator": "Exists"}]);
        if disabled && !is_dns {
            pod["nodeSelector"] = json!({"parked": "yes"});
        }
        workload.health = Health {
            current: true,
            desired,
            running: desired,
            updated: desired,
            ready: if crashes || self.nodes == 0 { 0 } else { desired },
            unready_running_count: 0,
            pod_failure: crashes.then_some(PodFailure::CrashLoop),
            unschedulable: is_dns && desired > 0 && self.nodes == 0,
        };
    }

    pub fn version(&self, addon: &Addon) -> Option<AddonVersion> {
        Image::parse(&self.workloads.get(addon)?.containers[0].image)?.version()
    }

    fn to_read_result<T>(&self, value: T) -> KubernetesResult<T> {
        if self.readable {
            Ok(value)
        } else {
            Err(NoAccess { kind: NoAccessKind::Denied, message: "403".into() })
        }
    }

    pub fn observe(&self, inventory: &mut Inventory, read: Read) {
        match read {
            Read::Managed(addon) => {
                let mut managed = self.managed.get(&addon).cloned();
                if let Some(managed) = managed.as_mut().filter(|_| {
                    self.workloads
                        .get(&addon)
                        .is_some_and(|workload| workload.health.pod_failure.is_some())
                }) {
                    managed.status = AddonStatus::Degraded;
                }
                inventory.managed.insert(addon, managed);
            }
            Read::Catalog(addon) => {
                let versions = list_versions(&addon);
                inventory.catalogs.insert(
                    addon,
                    Arc::new(Catalog {
                        available: versions[1..].iter().copied().collect(),
                        default: Some(versions[3]),
                    }),
                );
            }
            Read::Schema(addon, version) => {
                _ = inventory
                    .schemas
                    .insert((addon, version), Some(Arc::new(json!({"type": "object"}))))
            }
            Read::Update(addon, id) => {
                let update = AddonUpdate {
                    status: UpdateStatus::Successful,
                    created_at: None,
                    version: None,
                    values: None,
                    errors: Vec::new(),
                };
                inventory.updates.insert((addon, id), Some(update));
            }
            Read::UpdateIds(addon) => _ = inventory.update_ids.insert(addon, Vec::new()),
            Read::Image(image) => _ = inventory.images.insert(image, Some(true)),
            Read::NodeGroups => inventory.node_groups = Some(Ok(Vec::new())),
            Read::Compute => {
                inventory.compute =
                    Some(Ok(Compute { instances: self.nodes as usize, ..Compute::default() }))
            }
            Read::Workload(addon) => {
                _ = inventory
                    .workloads
                    .insert(addon.clone(), self.to_read_result(self.workloads.get(&addon).cloned()))
            }
            Read::Pods(addon) => {
                let health = self.workloads[&addon].health;
                let state = health.pod_failure.map_or(PodState::Ready, PodState::Failing);
                let build_pod =
                    |index| DaemonPod { node: format!("node-{index}"), updated: true, state };
                inventory.pods.insert(
                    addon,
                    self.to_read_result((0..health.desired).map(build_pod).collect()),
                );
            }
            Read::ReadyNodes(among) => {
                let names = (0..self.nodes).map(|index| format!("node-{index}"));
                let ready = names.filter(|name| among.contains(name)).collect();
                inventory.ready_nodes.insert(among, self.to_read_result(ready));
            }
            Read::ReplacedNodes(addon) => {
                _ = inventory.replaced_nodes.insert(addon, self.to_read_result(NodeSet::default()))
            }
            Read::SandboxFailures => {
                inventory.sandbox_failures = Some(self.to_read_result(Vec::new()))
            }
            Read::Details(addon) => {
                let config = [("Corefile".into(), ".:53 {\n ready\n}".into())].into();
                let details = WorkloadDetails {
                    role: self.roles.get(&addon).cloned(),
                    config,
                    rbac_rules: None,
                };
                inventory.details.insert(addon, self.to_read_result(details));
            }
            Read::Daemons => {
                inventory.daemons = Some(self.to_read_result(Daemons {
                    cnis: Vec::from_iter(self.cilium.clone()),
                    any_scheduled: self.nodes > 0,
                    ..Daemons::default()
                }))
            }
            Read::OtherDns => {
                let ready = self.other_dns > 0;
                inventory.other_dns =
                    Some(self.to_read_result(OtherDns { ready, installed: ready }))
            }
            Read::Unproxied => inventory.unproxied = Some(self.to_read_result(Vec::new())),
            Read::Nodes => {
                let some = (0..self.nodes).map(|n| format!("node-{n}")).collect();
                inventory.nodes = Some(self.to_read_result(Nodes {
                    listed: true,
                    some,
                    ordinary: self.nodes,
                    linux: self.nodes,
                }));
            }
        }
    }

    pub fn apply(&mut self, addon: &Addon, write: &Write) -> WriteResponse {
        match write {
            Write::Create { version, overwrite: false, .. }
                if self.version(addon).is_some_and(|running| running != *version) =>
            {
                self.set_managed(addon, *version, Settings::default());
                let message = format!(
                    r#"Conflicts: DaemonSet.apps {addon} - .spec.template.spec.containers[name="{addon}"].image"#
                );
                let failed = self.managed.get_mut(addon).unwrap();
                (failed.status, failed.issues) = (
                    AddonStatus::CreateFailed,
                    vec![Issue { code: "ConfigurationConflict".into(), message }],
                );
            }
            Write::Create { version, settings, .. } | Write::Update { version, settings, .. } => {
                let role = settings.role.clone().filter(|_| !self.loses_roles);
                self.set_managed(addon, *version, Settings { role, ..settings.clone() });
                self.set_image(addon, format_image(addon, REGISTRY, *version));
            }
            Write::Delete { preserve } => {
                self.managed.remove(addon);
                self.workloads.retain(|name, _| *preserve || name != addon);
            }
            Write::Patch { images, .. } => self.set_image(addon, images[0].to.clone()),
            Write::DeleteObjects { .. } => {
                self.workloads.remove(addon);
                return WriteResponse::Deleted { left: Vec::new() };
            }
        }
        WriteResponse::Accepted {
            update: matches!(write, Write::Update { .. }).then(|| "update".into()),
        }
    }
}
