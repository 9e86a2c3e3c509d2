//! What could be a node, seen from outside the cluster.

use addonkeeper_core::{
    arn::ClusterArn,
    inventory::{Compute, NodeGroup},
};
use futures::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

use crate::{
    aws::{
        client::Session,
        signed::{Query, send_query},
    },
    error::{Error, Result, ignore_denied, ignore_not_found},
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Instances {
    reservation_set: Set<Reservation>,
    next_token: Option<String>,
}

#[derive(Deserialize)]
struct Set<T> {
    #[serde(default = "Vec::new")]
    item: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Reservation {
    instances_set: Set<Instance>,
}

#[derive(Deserialize)]
struct Instance {
    operator: Option<Operator>,
}

/// Auto Mode's instances are managed by EKS, which a tag could only claim.
#[derive(Deserialize)]
struct Operator {
    managed: Option<bool>,
}

pub(super) async fn list_node_groups(
    session: &Session,
    arn: &ClusterArn,
) -> Result<Result<Vec<NodeGroup>, String>> {
    let describe = |name: String| async move {
        let request =
            session.eks.describe_nodegroup().cluster_name(arn.name()).nodegroup_name(&name);
        let reply =
            ignore_not_found(request.send().await.map_err(Error::aws("DescribeNodegroup")))?;
        Ok(NodeGroup {
            name,
            kubernetes: reply.and_then(|reply| reply.nodegroup?.version?.parse().ok()),
        })
    };
    let groups = async {
        let names =
            session.eks.list_nodegroups().cluster_name(arn.name()).into_paginator().items().send();
        let names = names.try_collect().await.map_err(Error::aws("ListNodegroups"))?;
        stream::iter(names).map(describe).buffered(4).try_collect().await
    };
    ignore_denied(groups.await)
}

pub(super) async fn count_compute(
    session: &Session,
    arn: &ClusterArn,
) -> Result<Result<Compute, String>> {
    let compute = async {
        let profiles = session
            .eks
            .list_fargate_profiles()
            .cluster_name(arn.name())
            .into_paginator()
            .items()
            .send();
        let profiles = profiles.try_collect().await.map_err(Error::aws("ListFargateProfiles"))?;
        let mut compute = Compute { fargate_profiles: profiles.len(), ..Compute::default() };
        count_instances(session, arn, &mut compute).await.map(|()| compute)
    };
    ignore_denied(compute.await)
}

/// Counts until one ordinary instance is found, which is enough for every guard.
async fn count_instances(session: &Session, arn: &ClusterArn, compute: &mut Compute) -> Result<()> {
    let tag = format!("kubernetes.io/cluster/{}", arn.name());
    let mut token: Option<String> = None;
    loop {
        let mut parameters = vec![
            ("MaxResults", "100"),
            // An account can hide Auto Mode's instances from a call that does not ask for them.
            ("IncludeManagedResources", "true"),
            ("Filter.1.Name", "tag-key"),
            ("Filter.1.Value.1", &tag),
            // A stopped instance can come back as a node.
            ("Filter.2.Name", "instance-state-name"),
            ("Filter.2.Value.1", "pending"),
            ("Filter.2.Value.2", "running"),
            ("Filter.2.Value.3", "stopping"),
            ("Filter.2.Value.4", "stopped"),
        ];
        parameters.extend(token.as_deref().map(|token| ("NextToken", token)));
        let page: Instances = send_query(
            session,
            Query {
                service: "ec2",
                action: "DescribeInstances",
                version: "2016-11-15",
                parameters: &parameters,
            },
        )
        .await?;
        for instance in
            page.reservation_set.item.iter().flat_map(|reservation| &reservation.instances_set.item)
        {
            match instance.operator {
                Some(Operator { managed: Some(true) }) => compute.auto_instances += 1,
                _ => compute.instances += 1,
            }
        }
        token = page.next_token.filter(|token| !token.is_empty());
        if token.is_none() || compute.instances > 0 {
            return Ok(());
        }
    }
}
