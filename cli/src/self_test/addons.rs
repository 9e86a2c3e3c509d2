//! Probes of the add-on API. Most use kube-proxy, which has no role or settings to lose.

use addonkeeper_core::{
    addon::Addon,
    configuration::hash,
    inventory::{AddonStatus, Managed},
    step::list,
    version::AddonVersion,
};
use addonkeeper_planner::{get_main_image, parse_conflicts};
use anyhow::{Context, Result, anyhow, ensure};
use aws_sdk_eks::{
    Client,
    operation::update_addon::builders::UpdateAddonFluentBuilder,
    types::ResolveConflicts::{self, Overwrite, Preserve},
};
use serde_json::json;

use super::probe::{CallResult, Probe, UpdateTarget, classify_failure, get_update_id};

pub const KUBE_PROXY: &Addon = &Addon::KubeProxy;

/// Sends an update, and returns its id.
pub async fn send_update(request: UpdateAddonFluentBuilder) -> CallResult<String> {
    get_update_id(request.send().await.map_err(classify_failure("UpdateAddon"))?.update)
}

impl Probe<'_> {
    /// Builds an update request that keeps the current version.
    pub fn build_update_request(
        &self,
        eks: &Client,
        addon: &Addon,
        live: &Managed,
    ) -> UpdateAddonFluentBuilder {
        (eks.update_addon().cluster_name(self.arn.name()).addon_name(addon.as_str()))
            .addon_version(&live.version)
            .set_service_account_role_arn(live.settings.role.clone())
            .resolve_conflicts(Preserve)
    }

    /// Waits for an update of kube-proxy, if one was started.
    pub async fn wait_for_update(&self, reply: &CallResult<String>) -> Result<()> {
        if let Ok(id) = reply {
            self.wait_for_final_status(UpdateTarget::Addon(KUBE_PROXY.as_str()), id).await?;
        }
        Ok(())
    }

    pub async fn create_addon(
        &self,
        eks: &Client,
        addon: &Addon,
        version: Option<String>,
        resolve: ResolveConflicts,
    ) -> CallResult<()> {
        let request = eks.create_addon().cluster_name(self.arn.name()).addon_name(addon.as_str());
        let request = request.set_addon_version(version).resolve_conflicts(resolve);
        request.send().await.map(drop).map_err(classify_failure("CreateAddon"))
    }

    /// Deletes the managed add-on with `preserve`, which leaves its workload running.
    pub async fn detach(&self, eks: &Client, addon: &Addon) -> CallResult<()> {
        let request = eks.delete_addon().cluster_name(self.arn.name()).addon_name(addon.as_str());
        request.preserve(true).send().await.map(drop).map_err(classify_failure("DeleteAddon"))
    }

    /// Waits until EKS has no operation in progress on `addon`. `None` if it is not managed.
    pub async fn wait_until_quiescent(&self, addon: &Addon) -> Result<Option<Managed>> {
        use AddonStatus::{Creating, Deleting, Updating};
        let (reader, _) = self.wait_until_active().await?;
        self.wait_until(&format!("EKS to finish with {addon}"), async || {
            let live = reader.describe_addon(addon).await?;
            let status = live.as_ref().map(|live| live.status);
            Ok((!matches!(status, Some(Creating | Updating | Deleting))).then_some(live))
        })
        .await
    }

    /// Returns the quiescent managed add-on, adopting it first if necessary.
    pub async fn managed(&self, addon: &Addon) -> Result<Managed> {
        match self.wait_until_quiescent(addon).await? {
            Some(live) if live.status != AddonStatus::CreateFailed => return Ok(live),
            Some(_) => {
                self.detach(&self.eks, addon).await?;
                self.wait_until_quiescent(addon).await?;
            }
            None => {}
        }
        self.create_addon(&self.eks, addon, None, Overwrite).await?;
        let live = self.wait_until_quiescent(addon).await?;
        live.filter(|live| live.status != AddonStatus::CreateFailed)
            .with_context(|| format!("{addon} could not be made a managed add-on"))
    }

    async fn ensure_self_managed(&self, addon: &Addon) -> Result<()> {
        ensure!(
            self.wait_until_quiescent(addon).await?.is_none(),
            "{addon} is a managed add-on already"
        );
        Ok(())
    }

    fn build_token(&self, purpose: &str) -> String {
        format!("addonkeeper-self-test-{}", hash(format!("{purpose} {}", self.engine.now())))
    }
}

pub async fn check_field_managers(probe: &Probe<'_>, addon: &Addon) -> Result<()> {
    probe.ensure_self_managed(addon).await?;
    let names = probe
        .read_cluster()
        .await?
        .list_field_managers(addon)
        .await
        .map_err(|error| anyhow!(error.message))?;
    probe.record_finding(&format!("field managers of a fresh {addon}"), list(&names), json!(names));
    Ok(())
}

pub async fn check_adoption(probe: &Probe<'_>, addon: &Addon) -> Result<()> {
    probe.ensure_self_managed(addon).await?;
    let (reader, kubernetes) = probe.wait_until_active().await?;
    let workload = reader.read_workload(addon).await.map_err(|error| anyhow!(error.message))?;
    let running = workload.and_then(|workload| get_main_image(addon, &workload)?.version());
    let running = running.with_context(|| format!("no {addon} of a known version is running"))?;
    // An image tag may omit the build number.
    let available = &reader.load_catalog(addon, kubernetes).await?.available;
    let same_release = || available.iter().rfind(|version| version.release() == running.release());
    let version = available.get(&running).or_else(same_release);
    let version = version.with_context(|| format!("EKS does not offer the running {running}"))?;

    probe
        .create_addon(&probe.eks, addon, Some(version.to_string()), ResolveConflicts::None)
        .await?;
    let live = probe
        .wait_until_quiescent(addon)
        .await?
        .with_context(|| format!("{addon} no longer exists"))?;
    let issues = Vec::from_iter(live.issues.iter().map(|issue| &issue.message));
    let conflicts = Vec::from_iter(issues.iter().flat_map(|message| parse_conflicts(message)));
    let answer = match live.status {
        AddonStatus::CreateFailed if conflicts.is_empty() => "fails".into(),
        AddonStatus::CreateFailed => format!("conflicts on {}", list(conflicts)),
        _ => "succeeds".into(),
    };
    let evidence = json!({ "running": running, "adopted": version, "issues": issues });
    probe.record_finding(
        &format!("adopting {addon} at its own version with NONE"),
        answer,
        evidence,
    );
    probe.managed(addon).await.map(drop)
}

pub async fn check_request_tokens(probe: &Probe<'_>) -> Result<()> {
    let live = probe.managed(KUBE_PROXY).await?;
    let build_request = |token: &str| {
        probe.build_update_request(&probe.eks, KUBE_PROXY, &live).client_request_token(token)
    };
    let token = probe.build_token("update");
    let first = send_update(build_request(&token)).await?;
    let describe_id = |id: &String| if *id == first { "the first update" } else { "a new update" };

    let repeated = send_update(build_request(&token)).await;
    probe.record_result("a token sent again at once", &repeated, describe_id)?;
    probe.wait_for_update(&Ok(first.clone())).await?;
    probe.wait_for_update(&repeated).await?;
    for (check, request) in [
        ("a token sent again after its update", build_request(&token)),
        (
            "a token sent again with other parameters",
            build_request(&token).resolve_conflicts(Overwrite),
        ),
        ("a token of under 33 characters", build_request(&token[token.len() - 12..])),
    ] {
        probe.wait_until_quiescent(KUBE_PROXY).await?;
        let reply = send_update(request).await;
        probe.record_result(check, &reply, describe_id)?;
        probe.wait_for_update(&reply).await?;
    }

    probe.detach(&probe.eks, KUBE_PROXY).await?;
    probe.wait_until_quiescent(KUBE_PROXY).await?;
    let request = (probe.eks.create_addon().cluster_name(probe.arn.name()))
        .addon_name(KUBE_PROXY.as_str())
        .addon_version(&live.version)
        .resolve_conflicts(Overwrite)
        .client_request_token(probe.build_token("create"));
    request.clone().send().await.map_err(classify_failure("CreateAddon"))?;
    let repeated = request.send().await.map_err(classify_failure("CreateAddon"));
    probe.record_result("CreateAddon's token sent again", &repeated, |_| "accepted")
}

/// Updates kube-proxy concurrently with update `id`. The result is recorded only if `id` is still
/// in progress afterwards.
pub async fn check_concurrent_update(
    probe: &Probe<'_>,
    check: &str,
    live: &Managed,
    target: UpdateTarget<'_>,
    id: &str,
) -> Result<()> {
    let reply = send_update(probe.build_update_request(&probe.eks, KUBE_PROXY, live)).await;
    let overlapped = probe.get_final_status(target, id).await?.is_none();
    let recorded = overlapped.then(|| probe.record_result(check, &reply, |_| "accepted"));
    probe.wait_for_update(&reply).await?;
    recorded.context("the first update ended too soon")?
}

pub async fn check_update_in_progress(probe: &Probe<'_>) -> Result<()> {
    let (live, target) =
        (probe.managed(KUBE_PROXY).await?, UpdateTarget::Addon(KUBE_PROXY.as_str()));
    let id = send_update(probe.build_update_request(&probe.eks, KUBE_PROXY, &live)).await?;
    let overlap = check_concurrent_update(
        probe,
        "UpdateAddon during that add-on's update",
        &live,
        target,
        &id,
    )
    .await;
    probe.wait_for_final_status(target, &id).await?;
    let unnamed = probe.describe_update(&probe.eks, UpdateTarget::Cluster, &id).await;
    probe.record_result("DescribeUpdate without the add-on's name", &unnamed, |_| "answered")?;
    overlap
}

pub async fn check_unknown_addon(probe: &Probe<'_>) -> Result<()> {
    let request = probe.eks.describe_addon_versions().addon_name("no-such-add-on");
    let reply = request.send().await.map_err(classify_failure("DescribeAddonVersions"));
    probe.record_result("the versions of an unknown add-on", &reply, |reply| {
        if reply.addons().is_empty() { "an empty list" } else { "a list" }
    })
}

pub async fn check_cni_minor_skip(probe: &Probe<'_>) -> Result<()> {
    let cni = &Addon::VpcCni;
    let live = probe.managed(cni).await?;
    let (reader, kubernetes) = probe.wait_until_active().await?;
    let from = live.version.parse::<AddonVersion>()?;
    let available = &reader.load_catalog(cni, kubernetes).await?.available;
    let to =
        available.iter().rfind(|to| to.major == from.major && to.minor.abs_diff(from.minor) == 2);
    let to = to.with_context(|| format!("EKS offers no version two minors from {from}"))?;

    let reply = send_update(
        probe.build_update_request(&probe.eks, cni, &live).addon_version(to.to_string()),
    )
    .await;
    probe.record_result("moving vpc-cni by two minors", &reply, |_| "accepted")?;
    if let Ok(id) = reply {
        // The later probes need pod networking, and a version compatible with the next Kubernetes
        // version.
        probe.wait_for_final_status(UpdateTarget::Addon(cni.as_str()), &id).await?;
        probe.wait_until_quiescent(cni).await?;
        let rollback_id = send_update(probe.build_update_request(&probe.eks, cni, &live)).await?;
        probe.wait_for_final_status(UpdateTarget::Addon(cni.as_str()), &rollback_id).await?;
    }
    Ok(())
}
