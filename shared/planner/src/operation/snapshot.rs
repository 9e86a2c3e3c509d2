//! Capturing the snapshot of a step, and comparing a snapshot with the live add-on.

use addonkeeper_core::{
    addon::Addon,
    intent::Intent,
    inventory::{Container, Managed, Workload},
    operation::Operations,
    run::{Progress, Run},
    snapshot::{Delta, Snapshot, Snapshots},
    step::{ImageChange, Purpose, Template, TemplateChange, Write},
};

use crate::addon::{context::AddonContext, installation::Installation};

/// The snapshot of `intent`'s step. `None` if the step cannot be rolled back, or changed nothing.
pub fn capture_snapshot(cx: &AddonContext, intent: &Intent) -> Option<Snapshot> {
    let step = &intent.step;
    if !matches!(step.write, Write::Create { .. }) {
        return Snapshot::from_step(step);
    }
    let (template, live) = (intent.before.template.clone()?, cx.get_observed_workload()?);
    if live.template == template {
        return None;
    }
    let images = live.containers.iter().filter_map(|live| get_image_change(&template, live));
    let delta = Delta::Adoption {
        images: images.collect(),
        template: TemplateChange { from: template, to: live.template.clone() },
    };
    Some(Snapshot { before: step.from?, after: step.to()?, delta })
}

/// The change of a container's image from `template` to `live`, if `template` has the container.
fn get_image_change(template: &Template, live: &Container) -> Option<ImageChange> {
    let containers =
        template.0["spec"][if live.init { "initContainers" } else { "containers" }].as_array()?;
    let earlier = containers.iter().find(|earlier| earlier["name"] == *live.name)?;
    Some(ImageChange {
        container: live.name.clone(),
        init: live.init,
        index: live.index,
        from: earlier["image"].as_str()?.into(),
        to: live.image.clone(),
    })
}

/// Adds `snapshot` to what `addonkeeper revert` restores, which does not include adoptions.
pub fn append_snapshot(merged: &mut Option<Snapshot>, snapshot: Option<Snapshot>) {
    if let Some(snapshot) = snapshot.filter(|new| !matches!(new.delta, Delta::Adoption { .. })) {
        *merged = Some(snapshot.append_to(merged.as_ref()));
    }
}

/// What `addonkeeper revert` would restore for each add-on of `run`. An operation counts from its
/// first intent, so a rollback that is suspended can still be requested.
pub fn list_run_snapshots(run: &Run, operations: &Operations) -> Snapshots {
    let merge = |(addon, progress): (&Addon, &Progress)| {
        let operation = operations.get(addon).filter(|operation| operation.run == run.id);
        let in_progress = operation.and_then(|operation| match operation.get_rollback() {
            Some(rollback) => Some(rollback.snapshot.clone()),
            None => (operation.intent.as_ref())
                .filter(|intent| intent.step.purpose == Purpose::Sync)
                .and_then(|intent| Snapshot::from_step(&intent.step)),
        });
        let mut merged = progress.snapshot.clone();
        append_snapshot(&mut merged, in_progress);
        Some((addon.clone(), merged?))
    };
    run.addons.iter().filter_map(merge).collect()
}

fn runs_images<'a>(workload: &Workload, mut images: impl Iterator<Item = &'a String>) -> bool {
    images.all(|image| workload.containers.iter().any(|container| container.image == *image))
}

/// Whether nobody else has changed the add-on since the snapshot's change. What cannot be read
/// counts as unchanged, so that lost access suspends a rollback and does not end it.
pub fn is_unchanged_since(snapshot: &Snapshot, installation: &Installation) -> bool {
    match (&snapshot.delta, installation.managed, installation.workload) {
        (Delta::Managed { before, after }, Some(Managed { version, settings: live, .. }), _) => {
            // A failed update may have delivered either settings, and may have lost the role.
            let own = [before, after];
            *version == snapshot.after.to_string()
                && own.iter().any(|own| own.configuration() == live.configuration())
                && (live.role.is_none() || own.iter().any(|own| own.role == live.role))
        }
        (Delta::Managed { .. }, None, _) | (Delta::InPlace(_), Some(_), _) => false,
        (_, _, None) => installation.kubernetes_error.is_some(),
        // Any later edit may be a user's repair, which the earlier template would overwrite.
        (Delta::Adoption { template, .. }, _, Some(workload)) => workload.template == template.to,
        (Delta::InPlace(images), None, Some(workload)) => {
            runs_images(workload, images.iter().map(|image| &image.to))
        }
    }
}

/// Whether the add-on is as it was before the snapshot's change.
pub fn is_restored(snapshot: &Snapshot, installation: &Installation) -> bool {
    match (&snapshot.delta, installation.managed, installation.workload) {
        (Delta::Managed { before, .. }, Some(live), _) => {
            live.version == snapshot.before.to_string() && live.settings.is_equivalent_to(before)
        }
        (Delta::InPlace(images), None, Some(workload)) => {
            runs_images(workload, images.iter().map(|image| &image.from))
        }
        _ => false,
    }
}
