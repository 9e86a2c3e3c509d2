//! Computes the edits that make the table match a set of files, and detects conflicting edits.
//!
//! `policy apply` stamps each item that it writes with `<content hash>.<apply count>`. Any other
//! edit changes the content but not the stamp, which makes it detectable. `policy export` writes
//! the item's current stamp into the file, which acknowledges the edit. The count stops a stale
//! export from acknowledging an edit that restores the same content.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{
    effective::Mode,
    id::PolicyId,
    item::{Item, Stored},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum EditKind {
    Create,
    Update,
    Delete,
    Unchanged,
    /// In the table but in no file, and `prune` is false.
    Kept,
}

/// The edit of one ID.
#[derive(Debug)]
pub struct Edit<'a> {
    pub id: String,
    pub kind: EditKind,
    pub old: Option<&'a Stored>,
    /// The item to store. Set for an unchanged item if the files now match a console edit.
    pub new: Option<Item>,
    /// The edit would overwrite a change that the files have not acknowledged.
    pub conflict: bool,
}

impl Edit<'_> {
    pub fn writes(&self) -> bool {
        self.new.is_some() || self.kind == EditKind::Delete
    }

    /// A large batch is written in several transactions. In this order, no item references a
    /// missing profile, and a wide enforcing item never exists without the narrower items that
    /// restrict it.
    fn get_write_order(&self) -> u8 {
        let is_restrictive = self
            .new
            .as_ref()
            .is_some_and(|item| matches!(item.fields.mode, Some(Mode::Observe | Mode::Paused)));
        match (self.kind == EditKind::Delete, self.id.parse()) {
            (false, Ok(PolicyId::Profile(_))) => 0,
            (false, Ok(PolicyId::Default | PolicyId::Account(_))) if is_restrictive => 1,
            (false, Ok(PolicyId::Cluster(_)) | Err(_)) => 2,
            (false, Ok(PolicyId::Account(_))) => 3,
            (_, Ok(PolicyId::Default)) => 4,
            (true, Ok(PolicyId::Account(_))) => 5,
            (true, Ok(PolicyId::Cluster(_)) | Err(_)) => 6,
            (true, Ok(PolicyId::Profile(_))) => 7,
        }
    }
}

/// An edit for each id in `items` or `stored`, in the order in which to write them.
pub fn edits<'a>(items: &[Item], stored: &'a [Stored], prune: bool) -> Vec<Edit<'a>> {
    let mut remaining: BTreeMap<_, _> =
        stored.iter().map(|stored| (stored.id.as_str(), stored)).collect();
    let mut edits = Vec::new();
    for (id, item) in items.iter().filter_map(|item| Some((item.id()?.to_string(), item))) {
        let old = remaining.remove(id.as_str());
        let readable = old.and_then(|old| old.item.as_ref().ok());
        let is_acknowledged = readable
            .is_some_and(|old| [&old.stamp, &item.stamp].contains(&&Some(old.current_stamp())));
        let kind = match old {
            None => EditKind::Create,
            Some(_) if readable == Some(item) => EditKind::Unchanged,
            Some(_) => EditKind::Update,
        };
        let apply_count = readable.map_or(0, Item::get_apply_count).saturating_add(1);
        let new = (kind != EditKind::Unchanged || !is_acknowledged)
            .then(|| Item { stamp: Some(item.build_stamp(apply_count)), ..item.clone() });
        edits.push(Edit {
            id,
            kind,
            old,
            new,
            conflict: kind == EditKind::Update && !is_acknowledged,
        });
    }
    edits.extend(remaining.into_values().map(|old| {
        let is_unedited =
            old.item.as_ref().is_ok_and(|item| item.stamp == Some(item.current_stamp()));
        let kind = if prune { EditKind::Delete } else { EditKind::Kept };
        Edit {
            id: old.id.clone(),
            kind,
            old: Some(old),
            new: None,
            conflict: prune && !is_unedited,
        }
    }));
    edits.sort_by_cached_key(|edit| (edit.get_write_order(), edit.id.clone()));
    edits
}
