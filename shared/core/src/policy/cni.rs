//! `customCni`, `cniMode` and vpc-cni's `action`, which are merged and validated together.

use super::{
    effective::{Action, CniMode},
    item::Item,
    problem::Problem,
};
use crate::addon::Addon;

/// Each field that some level sets, with that level.
#[derive(Default)]
pub(super) struct CniSettings<'a> {
    pub custom: Option<(Option<&'a str>, &'a Item)>,
    pub mode: Option<(CniMode, &'a Item)>,
    pub action: Option<(Action, &'a Item)>,
}

impl<'a> CniSettings<'a> {
    pub fn merge(levels: &[&'a Item]) -> Self {
        let mut cni = Self::default();
        for &level in levels {
            let fields = &level.fields;
            if let Some(custom) = &fields.custom_cni {
                // A different CNI resets the mode and action inherited from wider levels.
                if custom.as_deref() != cni.name() {
                    cni = Self::default();
                }
                cni.custom = Some((custom.as_deref(), level));
            }
            let action = fields.addons.get(&Addon::VpcCni).and_then(|addon| addon.action);
            cni.mode = fields.cni_mode.map(|mode| (mode, level)).or(cni.mode);
            cni.action = action.map(|action| (action, level)).or(cni.action);
        }
        cni
    }

    pub fn name(&self) -> Option<&'a str> {
        self.custom.and_then(|(name, _)| name)
    }

    pub fn mode(&self) -> CniMode {
        self.mode.map_or(CniMode::Replace, |(mode, _)| mode)
    }

    pub fn find_contradiction(&self) -> Option<Problem> {
        let (action, level) = self.action?;
        let describe_origin = |other: Option<&Item>| {
            let id = other.and_then(Item::id).filter(|id| Some(*id) != level.id());
            id.map(|id| format!(" (set in {id})")).unwrap_or_default()
        };
        let mode_level = self.mode.map(|(_, level)| level);
        let (fault, fix) = match (action, self.mode(), self.custom) {
            (Action::Remove, CniMode::Chained, _) => (
                format!(
                    "`remove` contradicts `cniMode: chained`{}, as a chained CNI needs vpc-cni",
                    describe_origin(mode_level)
                ),
                "use `sync` or `skip`, or say `cniMode: replace` if the CNI replaces it",
            ),
            (Action::Sync | Action::Ensure, CniMode::Replace, Some((Some(name), named_in))) => (
                format!(
                    "`{action}` contradicts {name} replacing the VPC CNI{}",
                    describe_origin(mode_level.or(Some(named_in)))
                ),
                "use `skip` or `remove`, or say `cniMode: chained` if the CNI runs on top of it",
            ),
            _ => return None,
        };
        Some(level.build_problem("addons.vpc-cni.action", fault, fix))
    }
}
