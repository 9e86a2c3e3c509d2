//! An add-on's state before and after a change. Automatic rollbacks, `addonkeeper revert` and the
//! manual instructions are all derived from it.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use serde::{Deserialize, Serialize};

use crate::{
    addon::Addon,
    step::{ImageChange, Purpose, Settings, Step, TemplateChange, Write},
    version::AddonVersion,
};

/// A snapshot can hold secrets, so a run's snapshots expire.
pub const SNAPSHOT_TTL: SignedDuration = SignedDuration::from_hours(30 * 24);

pub type Snapshots = BTreeMap<Addon, Snapshot>;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Snapshot {
    pub before: AddonVersion,
    pub after: AddonVersion,
    #[serde(rename = "way")]
    pub delta: Delta,
}

/// What the change altered besides the version, in the direction of the change.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Delta {
    Managed {
        before: Settings,
        after: Settings,
    },
    InPlace(Vec<ImageChange>),
    /// An adoption also changes probes, flags and variables, so the images are not enough.
    Adoption {
        images: Vec<ImageChange>,
        template: TemplateChange,
    },
}

fn reverse_images(images: &[ImageChange]) -> Vec<ImageChange> {
    let reverse = |image: &ImageChange| ImageChange {
        from: image.to.clone(),
        to: image.from.clone(),
        ..image.clone()
    };
    images.iter().map(reverse).collect()
}

impl Snapshot {
    /// `None` unless `step` is an update or a patch.
    pub fn from_step(step: &Step) -> Option<Self> {
        let delta = match &step.write {
            Write::Update { settings, previous, .. } => {
                Delta::Managed { before: previous.clone(), after: settings.clone() }
            }
            Write::Patch { images, template: None, .. } => Delta::InPlace(images.clone()),
            Write::Patch { images, template: Some(template), .. } => {
                Delta::Adoption { images: images.clone(), template: template.clone() }
            }
            _ => return None,
        };
        Some(Self { before: step.from?, after: step.to()?, delta })
    }

    /// The snapshot of the opposite change.
    pub fn reverse(&self) -> Self {
        let delta = match &self.delta {
            Delta::Managed { before, after } => {
                Delta::Managed { before: after.clone(), after: before.clone() }
            }
            Delta::InPlace(images) => Delta::InPlace(reverse_images(images)),
            Delta::Adoption { images, template } => Delta::Adoption {
                images: reverse_images(images),
                template: TemplateChange { from: template.to.clone(), to: template.from.clone() },
            },
        };
        Self { before: self.after, after: self.before, delta }
    }

    /// The single write that leads from the state after the change to the state before it.
    pub fn build_rollback_step(&self) -> Step {
        let version = self.before;
        let write = match self.reverse().delta {
            Delta::Managed { before: previous, after } => {
                let settings = after.to_replacement_for(&previous);
                Write::Update { version, settings, previous, overwrite: false }
            }
            Delta::InPlace(images) => Write::Patch { version, images, template: None },
            Delta::Adoption { images, template } => {
                Write::Patch { version, images, template: Some(template) }
            }
        };
        Step { purpose: Purpose::Revert, from: Some(self.after), write }
    }

    /// The snapshot of the change `earlier` followed by this one. If they differ in kind, the
    /// add-on's installation changed in between, and only this one can be rolled back.
    pub fn append_to(mut self, earlier: Option<&Self>) -> Self {
        let Some(earlier) = earlier else { return self };
        match (&mut self.delta, &earlier.delta) {
            (Delta::Managed { before, .. }, Delta::Managed { before: first, .. }) => {
                before.clone_from(first)
            }
            (Delta::InPlace(images), Delta::InPlace(first_images)) => {
                for first in first_images {
                    match images.iter_mut().find(|image| image.container == first.container) {
                        Some(image) => image.from.clone_from(&first.from),
                        None => images.push(first.clone()),
                    }
                }
            }
            _ => return self,
        }
        Self { before: earlier.before, ..self }
    }
}
