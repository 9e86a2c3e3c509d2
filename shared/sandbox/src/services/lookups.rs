//! The single reads made of ECR, EC2, Auto Scaling and CloudFormation.

use serde_json::{Value, json};

use crate::{
    ApiError,
    arn::AccountRegion,
    clock::format_whole_seconds,
    cloud::Cloud,
    eks::Eks,
    json::{list, text},
    kube::{self, NodeKind},
    stack::{self, Permission},
    wire::{Reply, Request, format_element},
};

pub(crate) fn serve(cloud: &Cloud, eks: &Eks, request: &mut Request) -> Result<Reply, ApiError> {
    match request.action().as_str() {
        "ecr:BatchGetImage" => get_images(cloud, eks, request),
        "ec2:DescribeInstances" => describe_instances(eks, request),
        "cloudformation:DescribeStacks" => describe_stacks(cloud, request),
        "autoscaling:DescribeAutoScalingGroups" => {
            // No node of the sandbox is in a group.
            request.require(Permission::new(request.action(), "*"))?;
            Ok(Reply::query(request, "<AutoScalingGroups/>"))
        }
        _ => Err(request.unknown()),
    }
}

/// Anyone may read EKS's registry in its own region. Other registries serve only their owner and
/// the hub, and mirror all that EKS's has.
fn get_images(cloud: &Cloud, eks: &Eks, request: &mut Request) -> Result<Reply, ApiError> {
    let registry = request.optional("registryId").unwrap_or(&request.caller.account).to_owned();
    let (repository, region) =
        (request.text("repositoryName").to_owned(), request.location.region.clone());
    let arn =
        AccountRegion::new(&registry, &region).arn("ecr", format_args!("repository/{repository}"));
    let permission = Permission::new(request.action(), arn);
    request.require(permission.clone())?;
    let is_own = registry == request.caller.account || registry == cloud.stack.location.account;
    if !is_own && !kube::registry(&region).starts_with(&registry) {
        return Err(request.denied(&permission));
    }
    let (mut images, mut failures) = (Vec::new(), Vec::<Value>::new());
    for id in list(&request.input["imageIds"]) {
        let tag = text(&id["imageTag"]);
        let name = format!("{registry}/{repository}:{tag}");
        if eks.catalog.has_image(&repository, tag)
            && !eks.missing_images.iter().any(|part| name.contains(part))
        {
            images.push(json!({
                "registryId": registry, "repositoryName": repository, "imageId": id, "imageManifest": "{}",
            }));
        } else {
            failures.push(json!({
                "imageId": id, "failureCode": "ImageNotFound", "failureReason": "Requested image not found",
            }));
        }
    }
    Ok(Reply::read(json!({ "images": images, "failures": failures })))
}

/// Every EC2 node is a running instance, tagged for its cluster. The call must name a cluster's
/// tag. Auto Mode's instances are hidden from a call that does not ask for managed resources.
fn describe_instances(eks: &Eks, request: &mut Request) -> Result<Reply, ApiError> {
    request.require(Permission::new(request.action(), "*"))?;
    let (mut names, mut wants_running) = (Vec::new(), true);
    for filter in (1..).map(|index| format!("Filter.{index}")) {
        let Some(name) = request.optional(&format!("{filter}.Name")) else { break };
        let values = request.get_numbered_list(&format!("{filter}.Value"));
        match name {
            "tag-key" => names
                .extend(values.iter().filter_map(|key| key.strip_prefix("kubernetes.io/cluster/"))),
            "instance-state-name" => wants_running = values.contains(&"running"),
            _ => {
                return Err(ApiError::new(
                    400,
                    "InvalidParameterValue",
                    format!("The sandbox has no filter {name}"),
                ));
            }
        }
    }
    let mut kinds = vec![NodeKind::Ec2, NodeKind::Windows];
    let wants_managed = request.optional("IncludeManagedResources") == Some("true");
    kinds.extend(wants_managed.then_some(NodeKind::Auto));
    let mut reservations = String::new();
    for name in names.into_iter().filter(|_| wants_running) {
        let nodes =
            eks.kubernetes(&request.location.cluster_arn(name)).map(|cluster| cluster.nodes());
        let instances = nodes.into_iter().flatten().filter(|node| kinds.contains(&node.kind));
        for node in instances {
            let id = format!("i-0{:016x}", crate::rng::derive_rng(0, (name, &node.name)).u64(..));
            let tag = format_element("key", format!("kubernetes.io/cluster/{name}"))
                + &format_element("value", "owned");
            reservations += &format!(
                "<item><instancesSet><item>{}{}<instanceState><code>16</code><name>running</name></instanceState>\
                 <tagSet><item>{tag}</item></tagSet><operator>{}</operator></item></instancesSet></item>",
                format_element("instanceId", id),
                format_element("privateDnsName", &node.name),
                format_element("managed", (node.kind == NodeKind::Auto).to_string()),
            );
        }
    }
    Ok(Reply::read(format!(
        "<DescribeInstancesResponse xmlns=\"http://ec2.amazonaws.com/doc/2016-11-15/\">\
         <reservationSet>{reservations}</reservationSet></DescribeInstancesResponse>"
    )))
}

fn describe_stacks(cloud: &Cloud, request: &mut Request) -> Result<Reply, ApiError> {
    let (stack, requested_name) = (&cloud.stack, request.text("StackName").to_owned());
    let id = stack::format_stack_id(&stack.location, &stack.spec.name);
    request.require(Permission::new(request.action(), &id))?;
    if request.location != stack.location || ![&stack.spec.name, &id].contains(&&requested_name) {
        return Err(ApiError::new(
            400,
            "ValidationError",
            format!("Stack with id {requested_name} does not exist"),
        ));
    }
    let pairs = |kind: &str, entries: &std::collections::BTreeMap<String, String>| {
        let members = entries.iter().map(|(key, value)| {
            format!(
                "<member>{}{}</member>",
                format_element(&format!("{kind}Key"), key),
                format_element(&format!("{kind}Value"), value)
            )
        });
        format!("<{kind}s>{}</{kind}s>", members.collect::<String>())
    };
    let fields = [
        format_element("StackName", &stack.spec.name),
        format_element("StackId", &id),
        format_element("StackStatus", "CREATE_COMPLETE"),
        format_element("CreationTime", format_whole_seconds(cloud.tables.lock().created)),
        pairs("Parameter", &stack.hub.deployment.parameters),
        pairs("Output", &stack.hub.deployment.outputs),
    ];
    Ok(Reply::query(request, format!("<Stacks><member>{}</member></Stacks>", fields.concat())))
}
