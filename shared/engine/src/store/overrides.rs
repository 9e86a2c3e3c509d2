//! The CLI arguments that override the policy table.

use addonkeeper_core::{
    addon::Addon,
    policy::{Item, PolicyId},
};

/// CLI arguments that replace or restrict the policy table's items.
#[derive(Debug, Clone, Default)]
pub struct Overrides {
    /// Used instead of the table. An item with no id is the cluster's own.
    pub items: Option<Vec<Item>>,
    pub custom_cni: Option<String>,
    pub skip: Vec<Addon>,
}

impl Overrides {
    pub(crate) fn are_set(&self) -> bool {
        self.items.is_some() || self.custom_cni.is_some() || !self.skip.is_empty()
    }

    /// Sorts `items` by id, for binary search.
    pub(crate) fn sorted(mut self) -> Self {
        self.items.iter_mut().for_each(|items| items.sort_by(|a, b| a.id().cmp(&b.id())));
        self
    }

    /// A policy that covers every cluster, and sets nothing.
    pub fn defaults() -> Self {
        Self { items: Some(vec![Item::empty(PolicyId::Default)]), ..Self::default() }
    }
}
