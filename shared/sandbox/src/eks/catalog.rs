//! The catalog of add-on versions.

use std::{collections::BTreeMap, path::Path, sync::LazyLock};

use serde::Deserialize;
use serde_json::{Value, json};

use super::schemas;
use crate::{
    Error,
    json::{list, scalars, text},
};

#[derive(Debug, Clone)]
pub struct Catalog {
    addons: BTreeMap<String, Vec<CatalogEntry>>,
}

#[derive(Debug, Clone, Default)]
struct CatalogEntry {
    version: String,
    /// Compatible Kubernetes versions. Empty once the version is withdrawn. Its images stay in the
    /// registry.
    compatible_versions: Vec<String>,
    default_for: Vec<String>,
    /// Without one, the add-on's built-in schema applies.
    schema: Option<Value>,
}

/// Adds a version to the catalog, or changes one.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CatalogChange {
    pub addon: String,
    pub version: String,
    /// Additional compatible Kubernetes versions.
    #[serde(default)]
    pub fits: Vec<String>,
    /// Kubernetes versions whose default it becomes.
    #[serde(default)]
    pub default_for: Vec<String>,
    #[serde(default)]
    pub withdrawn: bool,
    /// Dotted paths of configuration keys that this version's schema lacks.
    #[serde(default)]
    pub without_keys: Vec<String>,
    pub schema: Option<Value>,
}

impl Catalog {
    /// A small catalog for Kubernetes 1.31 to 1.36.
    pub fn built_in() -> Result<Self, Error> {
        static CATALOG: LazyLock<Result<Catalog, String>> = LazyLock::new(Catalog::parse_built_in);
        (*CATALOG).clone().map_err(Error::Catalog)
    }

    fn parse_built_in() -> Result<Self, String> {
        type Row = (String, u32, u32, Vec<u32>);
        let rows: BTreeMap<String, Vec<Row>> = serde_saphyr::from_str(include_str!("catalog.yaml"))
            .map_err(|error| error.to_string())?;
        let name = |minor| format!("1.{minor}");
        let entry = |(version, first, last, defaults): Row| CatalogEntry {
            version,
            compatible_versions: (first..=last).map(name).collect(),
            default_for: defaults.into_iter().map(name).collect(),
            schema: None,
        };
        let addons =
            rows.into_iter().map(|(addon, rows)| (addon, rows.into_iter().map(entry).collect()));
        Ok(Self { addons: addons.collect() })
    }

    /// Reads `versions.<add-on>.json` (DescribeAddonVersions replies) and, where there is one,
    /// `schemas.<add-on>.json` (schemas by version) from a directory.
    pub fn recorded(directory: &Path) -> Result<Self, Error> {
        let failed = |path: &Path, cause: &dyn std::error::Error| {
            Error::Catalog(format!("{}: {cause}", path.display()))
        };
        let read = |path: &Path| -> Result<Value, Error> {
            let bytes = std::fs::read(path).map_err(|error| failed(path, &error))?;
            serde_json::from_slice(&bytes).map_err(|error| failed(path, &error))
        };
        let mut addons = BTreeMap::new();
        for entry in std::fs::read_dir(directory).map_err(|error| failed(directory, &error))? {
            let file = entry.map_err(|error| failed(directory, &error))?.file_name();
            let Some(rest) = file.to_str().and_then(|name| name.strip_prefix("versions.")) else {
                continue;
            };
            let schemas = directory.join(format!("schemas.{rest}"));
            let schemas = if schemas.exists() { read(&schemas)? } else { Value::Null };
            for addon in list(&read(&directory.join(&file))?["addons"]) {
                let entries = list(&addon["addonVersions"]).iter();
                let entries =
                    entries.map(|version| CatalogEntry::recorded(version, &schemas)).collect();
                addons.insert(text(&addon["addonName"]).to_owned(), entries);
            }
        }
        Ok(Self { addons })
    }

    pub fn change(&mut self, change: &CatalogChange) {
        let entries = self.addons.entry(change.addon.clone()).or_default();
        if !entries.iter().any(|entry| entry.version == change.version) {
            entries.insert(
                entries.len() / 2,
                CatalogEntry { version: change.version.clone(), ..CatalogEntry::default() },
            );
        }
        for entry in entries {
            entry.default_for.retain(|kubernetes| !change.default_for.contains(kubernetes));
            if entry.version != change.version {
                continue;
            }
            entry.default_for.extend_from_slice(&change.default_for);
            entry
                .compatible_versions
                .extend([&change.fits, &change.default_for].into_iter().flatten().cloned());
            entry.compatible_versions.sort();
            entry.compatible_versions.dedup();
            if change.withdrawn {
                entry.compatible_versions.clear();
                entry.default_for.clear();
            }
            if !change.without_keys.is_empty() {
                entry.schema = Some(schemas::build_schema(&change.addon, &change.without_keys));
            }
            entry.schema = change.schema.clone().or(entry.schema.take());
        }
    }

    pub fn default_version(&self, addon: &str, kubernetes: &str) -> Option<&str> {
        let is_default = |entry: &&CatalogEntry| {
            entry.default_for.iter().any(|compatibility| compatibility == kubernetes)
        };
        self.get_entries(addon).iter().find(is_default).map(|entry| entry.version.as_str())
    }

    pub fn is_offered(&self, addon: &str, version: &str, kubernetes: &str) -> bool {
        self.find_entry(addon, version).is_some_and(|entry| {
            entry.compatible_versions.iter().any(|compatibility| compatibility == kubernetes)
        })
    }

    pub(super) fn get_schema(&self, addon: &str, version: &str) -> Option<Value> {
        let entry = self.find_entry(addon, version)?;
        Some(entry.schema.clone().unwrap_or_else(|| schemas::build_schema(addon, &[])))
    }

    /// Whether AWS's registry has this tag. `repository` may be a mirror's longer name.
    pub(crate) fn has_image(&self, repository: &str, tag: &str) -> bool {
        let any = |addon, is_tag: &dyn Fn(&str) -> bool| {
            self.get_entries(addon).iter().any(|entry| is_tag(&entry.version))
        };
        match crate::arn::get_last_segment(repository) {
            "coredns" => any("coredns", &|version| version == tag),
            "amazon-k8s-cni" | "amazon-k8s-cni-init" => {
                any("vpc-cni", &|version| version == tag || version.split('-').next() == Some(tag))
            }
            "aws-network-policy-agent" => any("vpc-cni", &|version| {
                let release = tag.strip_suffix("-eksbuild.1").unwrap_or(tag);
                crate::kube::get_agent_version(version) == release.strip_prefix('v')
            }),
            "kube-proxy" => {
                any("kube-proxy", &|version| match super::parse_minor_version(version) {
                    Some(..=33) => version.replace("-eksbuild", "-minimal-eksbuild") == tag,
                    _ => version == tag,
                })
            }
            _ => false,
        }
    }

    /// The entries of a DescribeAddonVersions reply.
    pub(super) fn describe(&self, only: Option<&str>, kubernetes: Option<&str>) -> Vec<Value> {
        let addons = self.addons.iter().filter(|(name, _)| only.is_none_or(|only| only == *name));
        let described = addons.filter_map(|(name, entries)| {
            let versions: Vec<_> =
                entries.iter().filter_map(|entry| entry.describe(name, kubernetes)).collect();
            let kind = match name.as_str() {
                "aws-ebs-csi-driver" => "storage",
                "eks-pod-identity-agent" => "security",
                _ => "networking",
            };
            let mut addon = json!({
                "addonName": name, "type": kind, "publisher": "eks", "owner": "aws",
                "defaultNamespace": "kube-system",
            });
            (!versions.is_empty()).then(|| {
                addon["addonVersions"] = versions.into();
                addon
            })
        });
        described.collect()
    }

    fn get_entries(&self, addon: &str) -> &[CatalogEntry] {
        self.addons.get(addon).map_or(&[], Vec::as_slice)
    }

    fn find_entry(&self, addon: &str, version: &str) -> Option<&CatalogEntry> {
        self.get_entries(addon).iter().find(|entry| entry.version == version)
    }
}

impl CatalogEntry {
    fn recorded(recorded: &Value, schemas: &Value) -> Self {
        let compatibilities = list(&recorded["compatibilities"]).iter();
        let defaults =
            compatibilities.clone().filter(|compatibility| compatibility["defaultVersion"] == true);
        let version = text(&recorded["addonVersion"]);
        Self {
            version: version.into(),
            compatible_versions: compatibilities
                .flat_map(|compatibility| scalars(&compatibility["clusterVersion"]))
                .collect(),
            default_for: defaults
                .flat_map(|compatibility| scalars(&compatibility["clusterVersion"]))
                .collect(),
            schema: schemas.get(version).cloned(),
        }
    }

    fn describe(&self, addon: &str, kubernetes: Option<&str>) -> Option<Value> {
        let compatibilities = self
            .compatible_versions
            .iter()
            .rev()
            .filter(|compatibility| kubernetes.is_none_or(|only| only == *compatibility));
        let compatibilities: Vec<_> = compatibilities
            .map(|compatibility| {
                json!({
                    "clusterVersion": compatibility, "platformVersions": ["*"],
                    "defaultVersion": self.default_for.contains(compatibility),
                })
            })
            .collect();
        let compute: &[&str] = match addon {
            "coredns" => &["ec2", "fargate", "auto", "hybrid", "local-cluster"],
            "vpc-cni" => &["ec2", "local-cluster"],
            _ => &["ec2", "hybrid", "local-cluster"],
        };
        (!compatibilities.is_empty()).then(|| json!({
            "addonVersion": self.version, "architecture": ["amd64", "arm64"], "computeTypes": compute,
            "compatibilities": compatibilities, "requiresConfiguration": false,
            "requiresIamPermissions": matches!(addon, "vpc-cni" | "aws-ebs-csi-driver"),
        }))
    }
}
