//! The constructors of [`Item`] and [`Stored`] that validate their input with the reader.

use serde_json::Value;

use super::{
    effective::Action,
    fields::{AddonFields, Fields},
    id::PolicyId,
    item::{Item, Stored},
    problem::{Problem, escape_for_display, truncate_problems},
    read,
    tree::Node,
};
use crate::{addon::Addon, arn::AllowedAccounts};

impl Item {
    /// Validates `fields` with the reader, so that generated items follow the same rules as files.
    pub fn new(id: PolicyId, fields: Fields) -> Result<Self, Vec<Problem>> {
        let item = Self { fields, ..Self::empty(id) };
        let node = Node::from_json(&item.to_json().into()).map_err(|problem| vec![problem])?;
        read::read_item(&node, None, "the item").1
    }

    /// Merges command-line flags over the item, like a narrower level.
    pub fn with_flags(
        mut self,
        custom_cni: Option<&str>,
        skip: &[Addon],
    ) -> Result<Self, Vec<Problem>> {
        let to_flag_problems =
            |flag: &str, problem| vec![Problem { field: flag.into(), ..problem }];
        if let Some(name) = custom_cni {
            let cni = read::parse_cni_name(name)
                .map_err(|problem| to_flag_problems("--custom-cni", problem))?;
            if self.fields.custom_cni.as_ref().is_some_and(|current| *current != cni) {
                self.fields.cni_mode = None;
                if let Some(vpc_cni) = self.fields.addons.get_mut(&Addon::VpcCni) {
                    (vpc_cni.action, vpc_cni.force) = (None, None);
                }
            }
            self.fields.custom_cni = Some(cni);
        }
        for addon in skip {
            let addon = read::parse_addon_name(addon.as_str())
                .map_err(|problem| to_flag_problems("--skip", problem))?;
            let fields = self.fields.addons.entry(addon).or_default();
            (fields.action, fields.force) = (Some(Action::Skip), None);
        }
        self.fields.addons.retain(|_, fields| *fields != AddonFields::default());
        Ok(self)
    }
}

impl Stored {
    /// Reads an attribute map in DynamoDB JSON, such as `{"id": {"S": "default"}}`.
    pub fn from_dynamo(item: &Value, allowed_accounts: Option<&AllowedAccounts>) -> Self {
        let id = item["id"]["S"].as_str().unwrap_or_default().to_owned();
        let label = escape_for_display(Self::redact_id(&id));
        let (parsed_id, mut item) = match Node::from_json(item) {
            Ok(node) => read::read_item(&node, allowed_accounts, &label),
            Err(problem) => (None, Err(vec![Problem { item: label.clone(), ..problem }])),
        };
        // Items are looked up by exact key, so no run would read one with a non-canonical ID.
        let fix = match parsed_id {
            Some(parsed_id) if parsed_id.to_string() != id => {
                Some(format!("create it again as `{parsed_id}`, and delete this one"))
            }
            None if item.is_ok() => Some("create it again with an id, and delete this one".into()),
            _ => None,
        };
        if let Some(fix) = fix {
            let fault = "a stored id must be spelt exactly, and this item covers nothing";
            let problem = Problem {
                item: format!("\"{label}\""),
                field: "id".into(),
                ..Problem::new(None, fault, fix)
            };
            item = Err([problem].into_iter().chain(item.err().into_iter().flatten()).collect());
        }
        Self { id, item: item.map_err(truncate_problems) }
    }
}
