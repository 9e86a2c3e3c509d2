//! CreateAddon, UpdateAddon and DeleteAddon: synchronous validation.

use serde_json::{Value, json};

use super::{
    AddonFault, Catalog, ControlPlane, Step,
    addon_operation::{AddonOperation, OperationKind},
    cluster::{Addon, Cluster, Settings, Update},
    in_use, invalid, not_found, parse_minor_version,
};
use crate::{
    ApiError,
    arn::{parse_account, wildcard_match},
    json::list,
    kube::Resolve,
    rng,
    wire::Request,
};

pub(super) struct AddonCall<'a> {
    pub plane: &'a mut ControlPlane,
    pub cluster: &'a mut Cluster,
    pub catalog: &'a Catalog,
    pub addon_faults: &'a mut [AddonFault],
    pub request: &'a Request,
}

impl AddonCall<'_> {
    pub fn create(mut self) -> Result<Value, ApiError> {
        let (name, now) = (self.request.text("addonName"), self.plane.now());
        self.check_cluster_idle()?;
        if self.get_addon().is_ok_and(|addon| addon.status != "CREATE_FAILED") {
            return Err(in_use("Addon already exists."));
        }
        let default = self.catalog.default_version(name, &self.cluster.record.version);
        let version = default.ok_or_else(|| invalid("Addon specified is not supported"))?.into();
        let desired = self.build_desired_settings(Settings { version, ..Settings::default() })?;
        let resolve = match self.parse_resolve_conflicts()? {
            Resolve::Overwrite => Resolve::Overwrite,
            Resolve::None | Resolve::Preserve => Resolve::None,
        };
        let work = self.build_operation(OperationKind::Creation, desired.clone(), resolve);
        let addon = Addon {
            work: Some(work.id.clone()),
            ..self.plane.new_addon(self.cluster, name, desired)
        };
        let reply = json!({ "addon": addon.describe(&self.cluster.name, name) });
        self.cluster.edit(now).addons.insert(name.into(), addon);
        self.plane.schedule(self.cluster, self.plane.timing.addon_lag, Step::ApplyAddon(work));
        Ok(reply)
    }

    pub fn update(mut self) -> Result<Value, ApiError> {
        let (name, now) = (self.request.text("addonName"), self.plane.now());
        let addon = self.get_addon()?;
        self.check_cluster_idle()?;
        if addon.work.is_some() {
            return Err(in_use(format!(
                "Addon {name} cannot be updated as it has an operation in progress"
            )));
        }
        let desired = self.build_desired_settings(addon.settings.clone())?;
        let (from, to) =
            (parse_minor_version(&addon.settings.version), parse_minor_version(&desired.version));
        if name == "vpc-cni" && from.zip(to).is_some_and(|(from, to)| from.abs_diff(to) > 1) {
            return Err(invalid(
                "Updating VPC-CNI can only go up or down 1 minor version at a time",
            ));
        }
        let work =
            self.build_operation(OperationKind::Update, desired, self.parse_resolve_conflicts()?);
        let parameters = [
            ("AddonVersion", "addonVersion"),
            ("ServiceAccountRoleArn", "serviceAccountRoleArn"),
            ("ResolveConflicts", "resolveConflicts"),
            ("ConfigurationValues", "configurationValues"),
        ];
        let given = |(kind, field)| Some((kind, self.request.optional(field)?.to_owned()));
        let update = Update {
            id: work.id.clone(),
            addon: Some(name.into()),
            node_group: None,
            kind: "AddonUpdate",
            status: "InProgress",
            parameters: parameters.into_iter().filter_map(given).collect(),
            created: now,
            listed_from: now + self.plane.timing.addon_lag,
            error: None,
        };
        let reply = json!({ "update": update.describe() });
        let record = self.cluster.edit(now);
        record.updates.push(update);
        record.addons.entry(name.into()).and_modify(|addon| addon.work = Some(work.id.clone()));
        self.plane.schedule(self.cluster, self.plane.timing.addon_lag, Step::ApplyAddon(work));
        Ok(reply)
    }

    pub fn delete(mut self) -> Result<Value, ApiError> {
        let (name, now) = (self.request.text("addonName"), self.plane.now());
        let mut addon = self.get_addon()?.clone();
        self.check_cluster_idle()?;
        if addon.work.is_some() && addon.status != "CREATING" {
            return Err(in_use(format!(
                "Addon {name} cannot be deleted as it has an operation in progress"
            )));
        }
        let work =
            self.build_operation(OperationKind::Deletion, addon.settings.clone(), Resolve::None);
        (addon.status, addon.modified, addon.work) = ("DELETING", now, Some(work.id.clone()));
        let reply = json!({ "addon": addon.describe(&self.cluster.name, name) });
        self.cluster.edit(now).addons.insert(name.into(), addon);
        let preserve = crate::json::scalar(&self.request.input["preserve"]) == "true";
        self.plane.schedule(self.cluster, work.takes, Step::DeleteAddon { work, preserve });
        Ok(reply)
    }

    fn get_addon(&self) -> Result<&Addon, ApiError> {
        let name = self.request.text("addonName");
        self.cluster.record.addons.get(name).ok_or_else(|| addon_not_found(self.cluster, name))
    }

    fn check_cluster_idle(&self) -> Result<(), ApiError> {
        match self.cluster.is_busy {
            true => Err(in_use(format!(
                "Cluster {} has another operation in progress",
                self.cluster.name
            ))),
            false => Ok(()),
        }
    }

    fn parse_resolve_conflicts(&self) -> Result<Resolve, ApiError> {
        match self.request.optional("resolveConflicts") {
            None | Some("NONE") => Ok(Resolve::None),
            Some("PRESERVE") => Ok(Resolve::Preserve),
            Some("OVERWRITE") => Ok(Resolve::Overwrite),
            Some(other) => Err(invalid(format!("{other} is not a way to resolve conflicts"))),
        }
    }

    /// The settings after this request. An omitted role is dropped; the rest is kept.
    fn build_desired_settings(&self, mut settings: Settings) -> Result<Settings, ApiError> {
        let (request, name) = (self.request, self.request.text("addonName"));
        if let Some(version) = request.optional("addonVersion") {
            if !self.catalog.is_offered(name, version, &self.cluster.record.version) {
                return Err(invalid("Addon version specified is not supported"));
            }
            settings.version = version.into();
        }
        settings.role = request.optional("serviceAccountRoleArn").map(str::to_owned);
        if settings
            .role
            .as_ref()
            .is_some_and(|role| parse_account(role) != self.cluster.location.account)
        {
            return Err(ApiError::new(
                403,
                "AccessDeniedException",
                "Cross-account pass role is not allowed.",
            ));
        }
        if let Some(associations) = request.input.get("podIdentityAssociations") {
            let arn = |association: &Value| {
                self.plane.generate_association_arn(self.cluster, &association.to_string())
            };
            settings.pod_identity = list(associations).iter().map(arn).collect();
        }
        if let Some(values) = request.optional("configurationValues") {
            settings.values =
                Some(values.to_owned()).filter(|values| !matches!(values.trim(), "" | "{}"));
        }
        self.validate(name, &settings).map_err(|cause| {
            invalid(format!("ConfigurationValue provided in request is not supported: {cause}"))
        })?;
        Ok(settings)
    }

    fn validate(&self, name: &str, settings: &Settings) -> Result<(), String> {
        let values = settings.parse_values()?;
        if !values.is_null()
            && let Some(schema) = self.catalog.get_schema(name, &settings.version)
        {
            let validator =
                jsonschema::validator_for(&schema).map_err(|error| error.to_string())?;
            validator.validate(&values).map_err(|error| {
                format!(
                    "Json schema validation failed with error: [${}: {}]",
                    error.instance_path(),
                    error.masked()
                )
            })?;
        }
        Ok(())
    }

    fn build_operation(
        &mut self,
        operation: OperationKind,
        desired: Settings,
        resolve: Resolve,
    ) -> AddonOperation {
        let (name, cluster) = (self.request.text("addonName"), &self.cluster);
        let addon_fault = self.addon_faults.iter_mut().find(|addon_fault| {
            addon_fault.addon == name
                && addon_fault.times != Some(0)
                && addon_fault
                    .cluster
                    .as_ref()
                    .is_none_or(|pattern| wildcard_match(pattern, &cluster.name))
                && addon_fault.version.as_ref().is_none_or(|version| *version == desired.version)
        });
        let AddonFault { ends: ending, takes, conflict, .. } =
            addon_fault.map_or_else(AddonFault::default, |addon_fault| {
                addon_fault.times = addon_fault.times.map(|times| times - 1);
                addon_fault.clone()
            });
        // The time is not part of the subject, so two tools making the same call get the same
        // duration.
        let mut rng =
            rng::derive_rng(self.plane.cloud.seed, (&cluster.arn, name, &desired.version));
        AddonOperation {
            id: self.plane.generate_id(cluster, &format!("{operation:?} {name}")),
            addon: name.into(),
            started: self.plane.now(),
            takes: takes.unwrap_or_else(|| rng::sample_duration(&mut rng, self.plane.timing.addon)),
            operation,
            desired,
            resolve,
            ending,
            conflict: conflict.filter(|_| !matches!(resolve, Resolve::Overwrite)),
        }
    }
}

pub(super) fn addon_not_found(cluster: &Cluster, name: &str) -> ApiError {
    not_found(format!("No addon: {name} found in cluster: {}", cluster.name))
}

impl ControlPlane {
    pub(super) fn new_addon(&self, cluster: &Cluster, name: &str, settings: Settings) -> Addon {
        Addon {
            arn: cluster
                .format_child_arn("addon", &format!("{name}/{}", self.generate_id(cluster, name))),
            status: "CREATING",
            settings,
            issue: None,
            created: self.now(),
            modified: self.now(),
            work: None,
            degraded_until: None,
        }
    }

    pub(super) fn generate_association_arn(&self, cluster: &Cluster, subject: &str) -> String {
        cluster.format_child_arn(
            "podidentityassociation",
            &format!("a-{}", &self.generate_id(cluster, subject)[24..]),
        )
    }
}
