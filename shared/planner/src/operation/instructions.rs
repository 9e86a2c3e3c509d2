//! Instructions for a manual rollback.

use addonkeeper_core::{
    snapshot::Snapshot,
    step::{Object, Write, list},
};

use crate::addon::context::AddonContext;

/// The commands that restore `snapshot` manually. Configuration is named by path, since it may hold
/// secrets.
pub fn format_rollback_instructions(cx: &AddonContext, snapshot: Option<&Snapshot>) -> String {
    let arn = &cx.cluster.arn;
    let workload = Object::workload(&cx.addon)
        .map(|Object { kind, name }| format!("{kind}/{name}").to_lowercase())
        .unwrap_or_default();
    match snapshot.map(Snapshot::build_rollback_step).as_ref().map(|step| (step, &step.write)) {
        Some((step, Write::Update { version, settings, .. })) => {
            let role = settings
                .role
                .as_ref()
                .map(|role| format!(" --service-account-role-arn '{}'", role.replace('\'', "")))
                .unwrap_or_default();
            let paths = list(step.changed_paths());
            let values = if paths.is_empty() {
                paths
            } else {
                format!(", with --configuration-values as they were before the change to {paths}")
            };
            format!(
                "It was at {version}. To roll back manually, once no update is in progress and if EKS still offers that version: `aws eks update-addon --region {} --cluster-name {} \
                 --addon-name {} --addon-version {version} --resolve-conflicts PRESERVE{role}`{values}.",
                arn.region(),
                arn.name(),
                cx.addon
            )
        }
        Some((_, Write::Patch { version, template: Some(_), .. })) => format!(
            "To roll back manually: `aws eks delete-addon --region {} --cluster-name {} --addon-name {} --preserve` if EKS still has it, \
             then `kubectl -n kube-system rollout undo {workload} --to-revision N`, with the revision that `rollout history` shows for {version}.",
            arn.region(),
            arn.name(),
            cx.addon
        ),
        Some((_, Write::Patch { images, .. })) => {
            let images: Vec<_> = images
                .iter()
                .map(|image| format!("'{}={}'", image.container, image.to.replace('\'', "")))
                .collect();
            format!(
                "To roll back manually: `kubectl -n kube-system set image {workload} {}`.",
                images.join(" ")
            )
        }
        _ => "Inspect the add-on and its pods, then run `addonkeeper trigger`.".into(),
    }
}
