//! The `addons` field.

use std::collections::BTreeMap;

use super::{
    configuration::read_configuration_field,
    reader::Reader,
    values::{self, new_problem, parse_addon_name},
};
use crate::{
    ParseError,
    addon::Addon,
    arn::is_account_id,
    policy::{
        effective::{Action, VersionChoice, VersionRule},
        fields::{AddonFields, AddonKey},
        problem::Problem,
        spelling,
        tree::{Node, NodeValue, ScalarKind},
    },
    version::{AddonVersion, KubernetesVersion},
};

/// The dependents and prerequisites of other add-ons are unknown, so they cannot be installed or
/// removed.
pub(in crate::policy) const OTHER_ADDON_ACTIONS: &[Action] =
    &[Action::Sync, Action::Observe, Action::Skip];

pub(super) fn read_addons(reader: &mut Reader, node: &Node) -> BTreeMap<Addon, AddonFields> {
    let mut addons = BTreeMap::new();
    for entry in reader.map(node) {
        let name = parse_addon_name(&entry.key);
        let path_segment =
            name.as_ref().map_or_else(|_| entry.redact_key().into(), Addon::to_string);
        reader.with_path(path_segment, |reader| {
            reader.record_position(entry);
            let addon = reader.check(entry.at, name);
            let fields =
                read_addon(reader, &entry.value, addon.as_ref().is_none_or(Addon::is_default));
            if addon.is_some_and(|addon| addons.insert(addon, fields).is_some()) {
                reader.report_duplicate(entry);
            }
        });
    }
    addons.retain(|_, fields| *fields != AddonFields::default());
    addons
}

fn read_addon(reader: &mut Reader, node: &Node, is_default: bool) -> AddonFields {
    let mut fields = AddonFields::default();
    let action = |text: &str| match values::parse_keyword(text)? {
        action if is_default || OTHER_ADDON_ACTIONS.contains(&action) => Ok(action),
        action => Err(new_problem(
            format!("`{action}` is only for vpc-cni, coredns and kube-proxy"),
            "use sync, observe or skip",
        )),
    };
    if node.is_empty() {
        return fields;
    }
    if node.text().is_some() {
        return AddonFields { action: reader.read_scalar(node, action), ..fields };
    }
    let mut force_at = None;
    reader.fields(node, AddonKey::ALL, |reader, key, node| match key {
        _ if node.is_empty() => {}
        AddonKey::Action => fields.action = reader.read_scalar(node, action),
        AddonKey::Version => fields.version = read_version_rule(reader, node),
        AddonKey::Deny => {
            if values::list_members(node)
                .filter(|member| reject_numeric_version(reader, member))
                .count()
                == 0
            {
                let prefix = |text: &str| {
                    text.parse().map_err(|error: ParseError| {
                        new_problem(error.describe_without_text(), "correct it")
                    })
                };
                fields.deny = reader.read_list(node, prefix).into_iter().collect();
            }
        }
        AddonKey::Configuration => fields.configuration = read_configuration_field(reader, node),
        AddonKey::ServiceAccountRoleArn => {
            fields.service_account_role_arn = reader.read_scalar(node, parse_role_arn)
        }
        AddonKey::SelfManaged => fields.self_managed = reader.read_keyword(node),
        AddonKey::Conflicts => fields.conflicts = reader.read_keyword(node),
        AddonKey::OnFailure => fields.on_failure = reader.read_keyword(node),
        AddonKey::Timeout => fields.timeout = reader.read_scalar(node, timeout),
        AddonKey::Force => {
            (fields.force, force_at) = (reader.read_scalar(node, values::parse_bool), node.at)
        }
    });
    // An inherited `remove` is not enough: the item that disables the guards must set the action.
    if fields.force == Some(true) && fields.action != Some(Action::Remove) {
        let problem = new_problem(
            "`force` is valid only beside `action: remove`",
            "add that to this item, or delete `force`",
        );
        reader.with_path(AddonKey::Force, |reader| reader.add_problem(force_at, problem));
    }
    fields
}

fn read_version_rule(reader: &mut Reader, node: &Node) -> Option<VersionRule> {
    let Some(entries) = node.entries() else {
        return read_version_choice(reader, node).map(VersionRule::Always);
    };
    let mut map = BTreeMap::new();
    for entry in entries {
        reader.with_path(entry.redact_key(), |reader| {
            let key = reader.check(entry.at, parse_kubernetes_key(entry.key.trim()));
            let choice = if entry.value.is_blank() {
                // Dropping the entry would apply "*" to this Kubernetes version.
                reader.check(
                    entry.at,
                    Err(new_problem("no version is given", "give one, or delete the entry")),
                )
            } else {
                read_version_choice(reader, &entry.value)
            };
            if key.zip(choice).is_some_and(|(key, choice)| map.insert(key, choice).is_some()) {
                reader.report_duplicate(entry);
            }
        });
    }
    Some(VersionRule::ByKubernetes(map))
}

fn read_version_choice(reader: &mut Reader, node: &Node) -> Option<VersionChoice> {
    if reject_numeric_version(reader, node) {
        None
    } else {
        reader.read_scalar(node, parse_version_choice)
    }
}

/// Reports a problem and returns true if `node` is a DynamoDB Number.
fn reject_numeric_version(reader: &mut Reader, node: &Node) -> bool {
    let NodeValue::Scalar(_, ScalarKind::Number) = &node.content else { return false };
    let message = "a Number is ambiguous as a version, since DynamoDB stores 1.30 as 1.3";
    reader.add_problem(node.at, new_problem(message, "store it as a String"));
    true
}

fn parse_version_choice(text: &str) -> Result<VersionChoice, Problem> {
    const KEYWORDS: [&str; 3] = ["default", "latest", "compatible"];
    let fix = match (spelling::normalize(text).as_str(), text.parse::<AddonVersion>()) {
        ("default", _) => return Ok(VersionChoice::Default),
        ("latest", _) => return Ok(VersionChoice::Latest),
        ("compatible", _) => return Ok(VersionChoice::Compatible),
        (_, Ok(version)) if version.build.is_some() => return Ok(VersionChoice::Exact(version)),
        (_, Ok(version)) => format!("add the build, as in {version}-eksbuild.1"),
        _ => match (spelling::find_nearest(text, KEYWORDS, 2), text.parse::<KubernetesVersion>()) {
            (Some(keyword), _) => format!("did you mean `{keyword}`?"),
            (_, Ok(kubernetes)) => {
                format!("a Kubernetes version goes in a map, as in {{\"{kubernetes}\": latest}}")
            }
            _ => "use default, latest, compatible or a version such as v1.20.4-eksbuild.2".into(),
        },
    };
    Err(new_problem("not an exact add-on version", fix))
}

fn parse_kubernetes_key(text: &str) -> Result<Option<KubernetesVersion>, Problem> {
    match text.parse() {
        _ if text == "*" => Ok(None),
        // EKS began at 1.10, so a tool has parsed this key as a number.
        Ok(KubernetesVersion { major: 1, minor: minor @ ..10 }) => Err(new_problem(
            format!(
                "Kubernetes 1.{minor} is ambiguous, since a number drops the zero of 1.{minor}0"
            ),
            format!("write \"1.{minor}0\", in quotes"),
        )),
        Ok(version) => Ok(Some(version)),
        Err(error) => Err(new_problem(
            ParseError::describe_without_text(&error),
            "use a version such as \"1.34\", or \"*\" for all others",
        )),
    }
}

fn timeout(text: &str) -> Result<jiff::SignedDuration, Problem> {
    let timeout = Some(values::parse_duration(text)?).filter(|timeout| !timeout.is_zero());
    timeout.ok_or_else(|| {
        new_problem("a timeout of zero would fail every step", "write one such as 45m")
    })
}

fn parse_role_arn(text: &str) -> Result<String, Problem> {
    let parts: Vec<_> = text.splitn(6, ':').collect();
    let is_role_arn = matches!(parts[..], ["arn", partition, "iam", "", account, resource]
        if partition.starts_with("aws")
            && is_account_id(account)
            && resource.strip_prefix("role/").is_some_and(|name| !name.is_empty()));
    let has_valid_characters = text.len() <= 255
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ":/+=,.@_-".contains(c));
    let build_problem =
        || new_problem("not a role's ARN", "write arn:aws:iam::<account>:role/<name>");
    (is_role_arn && has_valid_characters).then(|| text.into()).ok_or_else(build_problem)
}
