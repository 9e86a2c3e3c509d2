//! A step: one write, fully specified, so applying it needs no decision.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{
    addon::Addon,
    configuration::{self, Change, Configuration},
    hash_key::HashKey,
    policy::parse_configuration,
    version::AddonVersion,
};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub purpose: Purpose,
    pub from: Option<AddonVersion>,
    pub write: Write,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Purpose {
    Sync,
    Install,
    Adopt,
    Remove,
    Revert,
    /// Detach an add-on whose creation failed, leaving the workload.
    CleanUp,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Write {
    /// CreateAddon, with `OVERWRITE` or `NONE`.
    Create { version: AddonVersion, settings: Settings, overwrite: bool },
    /// UpdateAddon, with `OVERWRITE` or `PRESERVE`.
    Update { version: AddonVersion, settings: Settings, previous: Settings, overwrite: bool },
    /// DeleteAddon.
    Delete { preserve: bool },
    /// New image tags on a self-managed workload, or a whole pod template that has them.
    Patch {
        version: AddonVersion,
        images: Vec<ImageChange>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        template: Option<TemplateChange>,
    },
    /// Delete these by name, in order. The workload, if it is there, has this `uid`.
    DeleteObjects { uid: Option<String>, objects: Vec<Object> },
}

/// What EKS must be sent again with every version, or it may drop it.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub role: Option<String>,
    /// `configurationValues`, as text. It may hold secrets.
    pub values: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ImageChange {
    pub container: String,
    pub init: bool,
    pub index: usize,
    pub from: String,
    pub to: String,
}

/// A workload's pod template. It may hold secrets.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Template(pub Box<Value>);

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct TemplateChange {
    pub from: Template,
    pub to: Template,
}

impl Template {
    /// `message`, without the value of any of its containers' variables.
    fn scrub(&self, message: &str) -> String {
        fn iter_array(list: &Value) -> impl Iterator<Item = &Value> {
            list.as_array().into_iter().flatten()
        }
        let spec = &self.0["spec"];
        let containers = iter_array(&spec["containers"]).chain(iter_array(&spec["initContainers"]));
        let variables = containers.flat_map(|container| iter_array(&container["env"]));
        configuration::scrub(variables.map(|variable| &variable["value"]), message)
    }
}

impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Template")
    }
}

/// An object in `kube-system`, or a cluster-wide one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub kind: Kind,
    pub name: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, strum::Display)]
pub enum Kind {
    DaemonSet,
    Deployment,
    PodDisruptionBudget,
    Service,
    ConfigMap,
    ServiceAccount,
    ClusterRoleBinding,
    ClusterRole,
}

/// A change to the stack's own access entry on a cluster.
#[derive(Debug, Clone, Copy, PartialEq, Eq, strum::Display)]
pub enum Grant {
    #[strum(to_string = "grant AmazonEKSViewPolicy on the cluster")]
    View,
    #[strum(to_string = "grant AmazonEKSEditPolicy on kube-system")]
    Edit,
    #[strum(to_string = "take back AmazonEKSEditPolicy")]
    RevokeEdit,
}

impl Settings {
    /// `None` when the text is neither a JSON nor a YAML map.
    pub fn configuration(&self) -> Option<Configuration> {
        parse_configuration(self.values.as_deref().unwrap_or_default())
    }

    /// Equal, ignoring formatting.
    pub fn is_equivalent_to(&self, other: &Self) -> bool {
        self.role == other.role && self.configuration() == other.configuration()
    }

    /// These settings, as they must be sent to replace `live`: EKS keeps a configuration that is
    /// omitted, so an empty one has to be explicit.
    pub fn to_replacement_for(&self, live: &Self) -> Self {
        let values = self.values.clone().or_else(|| live.values.as_ref().map(|_| "{}".into()));
        Self { role: self.role.clone(), values }
    }

    /// A hash that ignores formatting. It is stored, so its input must not change.
    pub fn fingerprint(&self) -> String {
        let text = self.configuration().unwrap_or_default().to_text();
        configuration::hash(format!("{:?} {text}", self.role))
    }

    /// `message`, without any configuration value.
    pub fn scrub(&self, message: &str) -> String {
        self.configuration().unwrap_or_default().scrub(message)
    }
}

impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Settings({:?}, {:?})", self.role, self.configuration())
    }
}

impl Step {
    pub fn to(&self) -> Option<AddonVersion> {
        match self.write {
            Write::Create { version, .. }
            | Write::Update { version, .. }
            | Write::Patch { version, .. } => Some(version),
            Write::Delete { .. } | Write::DeleteObjects { .. } => None,
        }
    }

    pub fn settings(&self) -> Option<&Settings> {
        match &self.write {
            Write::Create { settings, .. } | Write::Update { settings, .. } => Some(settings),
            _ => None,
        }
    }

    /// Whether it is an update with another role or configuration.
    pub fn changes_settings(&self) -> bool {
        matches!(&self.write, Write::Update { settings, previous, .. } if !settings.is_equivalent_to(previous))
    }

    /// Whether it goes to the Kubernetes API and not to EKS.
    pub fn is_in_cluster(&self) -> bool {
        matches!(self.write, Write::Patch { .. } | Write::DeleteObjects { .. })
    }

    /// The configuration that it changes, as paths and hashes.
    pub fn changes(&self, hash_key: &HashKey) -> Vec<Change> {
        let (before, after) = self.parse_configurations();
        before.changes_to(&after, hash_key)
    }

    /// The paths of [`Self::changes`].
    pub fn changed_paths(&self) -> Vec<String> {
        let (before, after) = self.parse_configurations();
        before.changed_paths(&after)
    }

    /// The configuration before and after the step.
    fn parse_configurations(&self) -> (Configuration, Configuration) {
        let before = match &self.write {
            Write::Update { previous, .. } => previous.configuration(),
            _ => None,
        };
        let after = self.settings().and_then(Settings::configuration);
        (before.unwrap_or_default(), after.unwrap_or_default())
    }

    /// `message`, without any configuration or environment value that this step sends or replaces.
    pub fn scrub(&self, message: &str) -> String {
        match &self.write {
            Write::Update { settings, previous, .. } => previous.scrub(&settings.scrub(message)),
            Write::Create { settings, .. } => settings.scrub(message),
            Write::Patch { template: Some(change), .. } => {
                change.from.scrub(&change.to.scrub(message))
            }
            _ => message.into(),
        }
    }
}

impl Object {
    /// The DaemonSet or Deployment of a default add-on.
    pub fn workload(addon: &Addon) -> Option<Self> {
        let (kind, name) = match addon {
            Addon::KubeProxy => (Kind::DaemonSet, "kube-proxy"),
            Addon::VpcCni => (Kind::DaemonSet, "aws-node"),
            Addon::CoreDns => (Kind::Deployment, "coredns"),
            Addon::Other(_) => return None,
        };
        Some(Self { kind, name: name.into() })
    }
}

impl fmt::Display for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.kind, self.name)
    }
}

/// One line for plans and records, with no configuration value.
impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let verb = if self.purpose == Purpose::Revert { "revert" } else { "update" };
        match (&self.write, self.purpose) {
            (Write::Create { version, .. }, Purpose::Adopt) => write!(f, "adopt at {version}")?,
            (Write::Create { version, .. }, Purpose::Remove) => {
                write!(f, "hand over to EKS at {version}, so that EKS can delete it")?;
            }
            (Write::Create { version, .. }, _) => write!(f, "install {version}")?,
            (Write::Update { version, .. }, _) if self.from == Some(*version) => {
                write!(f, "{verb} the settings")?
            }
            (Write::Update { version, .. }, _) => write!(f, "{verb} to {version}")?,
            (Write::Delete { preserve: true }, _) => {
                write!(f, "delete the managed add-on, keeping the workload")?
            }
            (Write::Delete { preserve: false }, _) => write!(f, "delete the managed add-on")?,
            (Write::Patch { version, template: Some(_), .. }, _) => {
                write!(f, "put back the self-managed pod template of {version}")?;
            }
            (Write::Patch { images, .. }, _) => {
                write!(f, "{verb} in place to {}", list(images.iter().map(|image| &image.to)))?;
            }
            (Write::DeleteObjects { objects, .. }, _) => write!(f, "delete {}", list(objects))?,
        }
        let paths = self.changed_paths();
        if !paths.is_empty() {
            write!(f, ", setting {}", list(paths))?;
        }
        if let Some(role) = self.settings().and_then(|settings| settings.role.as_ref()) {
            write!(f, ", with role {role}")?;
        }
        match self.write {
            Write::Create { overwrite: true, .. } | Write::Update { overwrite: true, .. } => {
                f.write_str(", overwriting conflicts")
            }
            _ => Ok(()),
        }
    }
}

/// A comma-separated list, truncated so that no message exceeds a record's size limit.
pub fn list<T: fmt::Display>(items: impl IntoIterator<Item = T>) -> String {
    const MAX_ITEMS: usize = 40;
    let mut items = items.into_iter();
    let shown: Vec<_> = items.by_ref().take(MAX_ITEMS).map(|item| item.to_string()).collect();
    match items.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scrubs_template_variables_from_a_rejection() {
        let build_template = |list: &str, value: &str| {
            Template(json!({"spec": {list: [{"env": [{"name": "TOKEN", "value": value}]}]}}).into())
        };
        let change = TemplateChange {
            from: build_template("containers", "hunter2"),
            to: build_template("initContainers", "hunter3"),
        };
        let write = Write::Patch {
            version: "v1.12.4".parse().unwrap(),
            images: Vec::new(),
            template: Some(change),
        };
        let step = Step { purpose: Purpose::Revert, from: None, write };
        assert_eq!(step.scrub("TOKEN: hunter2 to hunter3"), "TOKEN: … to …");
    }
}
