//! What EKS does inside a cluster for a managed add-on.

use serde_json::Value;

use super::cluster::ClusterContents;
use super::defaults::{self, ClusterContext};
use super::kubelet::Phase;
use super::object::normalize_object;
use super::{Cluster, CoOwnedFields, Error, ObjectRef, fields};

/// A managed add-on as EKS holds it.
#[derive(Clone, Debug, Default)]
pub struct Addon {
    pub name: String,
    pub version: String,
    /// The parsed configuration values, or `null`.
    pub configuration: Value,
    /// The IAM role of its service account.
    pub role: Option<String>,
}

/// `resolveConflicts`. On a create, EKS takes PRESERVE for NONE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Resolve {
    None,
    Preserve,
    Overwrite,
}

/// The health of an add-on's pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    /// The rollout has ended and every pod is ready. That includes having none.
    Ready,
    Progressing,
    /// A pod has no node to run on.
    Unschedulable,
    /// A pod's image cannot be pulled or crashes, or its probe or its network fails.
    Failing,
    /// The workload does not exist.
    Absent,
}

type Manifest = Vec<(ObjectRef, Value)>;

impl Addon {
    pub(super) fn render(&self, cluster_context: &ClusterContext) -> Result<Manifest, Error> {
        let (tag, role) =
            (defaults::get_image_tag(&self.name, &self.version), self.role.as_deref());
        let objects =
            defaults::render(&self.name, &tag, &self.configuration, role, cluster_context);
        objects.into_iter().map(normalize_object).collect()
    }
}

impl ClusterContents {
    pub(super) async fn install(&mut self, addon: &Addon, manifest: Manifest) -> Result<(), Error> {
        for (object_ref, object) in &manifest {
            self.store.apply(object_ref, object).await?;
        }
        self.managed.insert(addon.name.clone(), addon.clone());
        Ok(())
    }
}

impl Cluster {
    /// Applies an add-on server-side as the field manager `eks`. With [`Resolve::None`] it returns
    /// any conflicts, each `<Kind>[.<group>] <name> - <field path>`, and then writes nothing.
    pub async fn apply_addon(&self, addon: &Addon, resolve: Resolve) -> Result<Vec<String>, Error> {
        let cluster_context = self.get_cluster_context();
        let mut contents = self.lock_contents().await?;
        let mut manifest = addon.render(&cluster_context)?;
        let mut conflicts = Vec::new();
        for (object_ref, object) in manifest.iter_mut().filter(|_| resolve != Resolve::Overwrite) {
            let mut paths = contents.store.find_conflicts(object_ref, object).await?;
            if paths.is_empty() {
                continue;
            }
            let live = contents.store.get(object_ref).await?.unwrap_or_default();
            let live = fields::list_leaf_fields(&live);
            // After an adoption the first installer still co-owns every field that EKS did not
            // change. A value that differs from what EKS last applied is a user's edit.
            if let Some(last) = contents.managed.get(&addon.name) {
                let last = last
                    .render(&cluster_context)?
                    .into_iter()
                    .find(|(other, _)| other == object_ref);
                let last = last.map(|(_, object)| object).unwrap_or_default();
                let last = fields::list_leaf_fields(&last);
                let stays = self.spec.co_owned_fields == CoOwnedFields::Stay;
                paths.retain(|path| {
                    live.get(path) != last.get(path) || (stays && !path.ends_with(".image"))
                });
            }
            paths.sort();
            if resolve == Resolve::None {
                let kind = object_ref.kind.qualify(object_ref.kind.name);
                conflicts.extend(
                    paths.iter().map(|path| format!("{kind} {} - {path}", object_ref.name)),
                );
            }
            fields::retain(object, &mut |path, value| {
                if let Some(edited) = live.get(path).filter(|_| paths.iter().any(|p| p == path)) {
                    value.clone_from(edited);
                }
                true
            });
        }
        if conflicts.is_empty() {
            contents.install(addon, manifest).await?;
        }
        Ok(conflicts)
    }

    /// Ends EKS's management of an add-on. Without `preserve` its objects are deleted too, CRDs
    /// included, whether or not EKS ever applied them.
    pub async fn delete_addon(&self, name: &str, preserve: bool) -> Result<(), Error> {
        let mut contents = self.lock_contents().await?;
        let never_applied = || Addon { name: name.to_owned(), ..Addon::default() };
        let addon = contents.managed.remove(name).unwrap_or_else(never_applied);
        for (object_ref, _) in addon.render(&self.get_cluster_context())? {
            if !preserve {
                contents.store.delete(&object_ref).await?;
            }
        }
        Ok(())
    }

    /// The health of an add-on's workload, whoever manages it.
    pub async fn health(&self, name: &str) -> Result<Health, Error> {
        let Some(pods) =
            self.lock_contents().await?.store.list_pod_states(&defaults::get_workload_ref(name)?)
        else {
            return Ok(Health::Absent);
        };
        let any = |phase| pods.iter().any(|pod| pod.phase == phase);
        Ok(if [Phase::Failing, Phase::Unready, Phase::NoNetwork].into_iter().any(any) {
            Health::Failing
        } else if any(Phase::Unschedulable) {
            Health::Unschedulable
        } else if any(Phase::Starting) || any(Phase::Unreported) {
            Health::Progressing
        } else {
            Health::Ready
        })
    }
}
