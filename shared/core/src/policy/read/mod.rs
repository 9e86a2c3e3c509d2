//! Converts a tree to an item. Spelling is normalized, and values are validated strictly.
//!
//! Reading continues after a problem, so that all problems are reported together.

mod addons;
mod configuration;
mod reader;
mod values;
mod windows;

pub(super) use addons::OTHER_ADDON_ACTIONS;
pub use configuration::parse_configuration;
pub(super) use values::{parse_addon_name, parse_cni_name};

use self::{addons::read_addons, reader::Reader, values::new_problem, windows::read_windows};
use super::{
    dynamo,
    fields::{FORMAT_VERSION, Key},
    id::{PolicyId, parse_profile_name},
    item::Item,
    limits,
    problem::Problem,
    spelling,
    tree::Node,
};
use crate::arn::{AllowedAccounts, is_account_id, is_cluster_name};

/// Reads one item. The ID is returned even if other fields are invalid. Problems use
/// `fallback_label` for an item without a valid ID.
pub(super) fn read_item(
    node: &Node,
    allowed_accounts: Option<&AllowedAccounts>,
    fallback_label: &str,
) -> (Option<PolicyId>, Result<Item, Vec<Problem>>) {
    let mut reader = Reader::default();
    let node = if dynamo::is_wrapped(node) {
        &dynamo::unwrap_map(node, "", &mut reader.problems)
    } else {
        node
    };
    let mut item = read_fields(&mut reader, node, allowed_accounts);
    item.positions = reader.positions;
    let mut problems = reader.problems;
    problems.extend(item.validate_level());
    if problems.is_empty() {
        return (item.id.clone(), Ok(item));
    }
    let label = item.id.as_ref().map_or(fallback_label.into(), PolicyId::to_string);
    problems.iter_mut().for_each(|problem| problem.item.clone_from(&label));
    problems.sort_by_key(|problem| problem.at);
    (item.id, Err(problems))
}

fn read_fields(
    reader: &mut Reader,
    node: &Node,
    allowed_accounts: Option<&AllowedAccounts>,
) -> Item {
    let mut item = Item::default();
    reader.positions.extend(node.at.map(|at| (String::new(), at)));
    let find = |key: Key| {
        let mut entries = node.entries()?.iter();
        entries
            .find(|entry| spelling::is_same_word(&entry.key, key.as_ref()))
            .map(|entry| &entry.value)
    };
    // An oversized item or an unknown format version stops the read.
    let format = find(Key::FormatVersion).filter(|node| !node.is_empty());
    let readable = reader.check(node.at, check_size(node.expanded_size)).is_some()
        && format.is_none_or(|node| {
            reader
                .with_path(Key::FormatVersion, |reader| {
                    reader.read_scalar(node, parse_format_version)
                })
                .is_some()
        });
    if !readable {
        item.id = find(Key::Id).and_then(|node| node.text()?.parse().ok());
        return item;
    }
    let fields = &mut item.fields;
    reader.fields(node, Key::ALL, |reader, key, node| match key {
        // A blank ID is an error: treated as missing, it would cover whichever cluster is given.
        Key::Id => item.id = read_id(reader, node, allowed_accounts),
        // An empty list of triggers is not the default list.
        Key::ApplyOn if !node.is_blank() => {
            fields.apply_on =
                Some(reader.read_list(node, values::parse_keyword).into_iter().collect())
        }
        _ if node.is_empty() => {}
        Key::ApplyOn | Key::FormatVersion => {}
        Key::Description => fields.description = reader.read_scalar(node, |text| Ok(text.into())),
        Key::Profile => {
            fields.profile = reader.read_scalar(node, |text| {
                parse_profile_name(text)
                    .map_err(|e| new_problem(e.describe_without_text(), "rename it"))
            })
        }
        Key::Mode => fields.mode = reader.read_keyword(node),
        Key::CustomCni => fields.custom_cni = reader.read_scalar(node, parse_cni_name),
        Key::CniMode => fields.cni_mode = reader.read_keyword(node),
        Key::Order => fields.order = reader.read_keyword(node),
        Key::HoldAfterUpgrade => {
            fields.hold_after_upgrade = reader.read_scalar(node, values::parse_duration)
        }
        Key::Windows => fields.windows = read_windows(reader, node),
        Key::Wave => fields.wave = reader.read_scalar(node, values::parse_u32),
        Key::Addons => fields.addons = read_addons(reader, node),
        Key::Fingerprint => item.stamp = reader.read_scalar(node, |text| Ok(text.into())),
    });
    let paths: usize = fields.addons.values().map(|one| one.configuration.path_bytes()).sum();
    if paths > limits::PATH_BYTES {
        let message = format!(
            "the paths and hashes of its configuration values take more than {} MiB",
            limits::PATH_BYTES >> 20
        );
        reader.add_problem(node.at, new_problem(message, "shorten its keys"));
    }
    // The stored form can be larger than the input, and must also be readable.
    if reader.problems.is_empty() {
        reader
            .check(node.at, check_size(serde_json::Value::from(item.to_json()).to_string().len()));
    }
    item
}

fn read_id(
    reader: &mut Reader,
    node: &Node,
    allowed_accounts: Option<&AllowedAccounts>,
) -> Option<PolicyId> {
    let id = reader.read_scalar(node, |text| {
        text.parse().map_err(|error: crate::ParseError| {
            new_problem(error.describe_without_text(), suggest_id_fix(text))
        })
    })?;
    let excluding_accounts = allowed_accounts.filter(|allowed_accounts| match &id {
        PolicyId::Account(account) => !allowed_accounts.has_account(account),
        PolicyId::Cluster(cluster) => !allowed_accounts.has_cluster(cluster),
        PolicyId::Default | PolicyId::Profile(_) => false,
    });
    if let Some(AllowedAccounts { partition, .. }) = excluding_accounts {
        let fix = format!(
            "name an account that it serves in partition {partition}, or add this one to the stack's MemberAccounts"
        );
        reader.add_problem(node.at, new_problem("outside the stack's reach", fix));
    }
    Some(id)
}

fn check_size(bytes: usize) -> Result<(), Problem> {
    let build_problem = || {
        new_problem(
            format!("larger than {} KiB", limits::ITEM_BYTES >> 10),
            "shorten its configuration",
        )
    };
    (bytes <= limits::ITEM_BYTES).then_some(()).ok_or_else(build_problem)
}

fn parse_format_version(text: &str) -> Result<(), Problem> {
    match values::parse_u32(text)? {
        FORMAT_VERSION => Ok(()),
        0 => Err(new_problem(
            "there is no format 0",
            format!("write {FORMAT_VERSION}, or leave it out"),
        )),
        newer => Err(new_problem(
            format!(
                "format {newer} is newer than this release, which reads format {FORMAT_VERSION}"
            ),
            "upgrade addonkeeper",
        )),
    }
}

fn suggest_id_fix(text: &str) -> String {
    if is_account_id(&text.replace('-', "")) {
        format!("did you mean `account:{}`?", text.replace('-', ""))
    } else if spelling::find_nearest(text, ["default"], 2).is_some() {
        "did you mean `default`?".into()
    } else if is_cluster_name(text) {
        format!(
            "a name does not identify a cluster, so write arn:aws:eks:<region>:<account>:cluster/{text}"
        )
    } else {
        "copy a cluster's ARN from the EKS console, or write an id such as account:111122223333"
            .into()
    }
}
