//! The sandbox's public API: startup, actions and queries.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
    time::Duration,
};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use tokio::task::JoinSet;

use crate::{
    AccountRegion, AddonFault, ApiError, Call, Catalog, CatalogChange, Clock, ClusterSpec,
    Creation, DeadLetter, Delivery, Error, Fault, Function, Grant, Interruption, Invocation,
    Session, StackSpec, Timing, UnsetConditionKeys, Upgrade,
    cloud::Cloud,
    eks::Eks,
    faults::Faults,
    identity::Identity,
    in_process::InProcessConnector,
    json::{fields, list, number, scalar},
    kube::{self, Kubernetes},
    lambda::InvocationQueue,
    server::Server,
    services::dynamodb::{self, Tables},
    session::Https,
    stack::Stack,
    tls::get_tls,
    wire::Request,
};

/// The stack is installed this long before the clock's start.
const STACK_AGE: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Clone, Default)]
pub struct Options {
    pub seed: u64,
    pub clock: Clock,
    pub stack: StackSpec,
    /// The built-in one when not set.
    pub catalog: Option<Catalog>,
    pub timing: Timing,
    pub delivery: Delivery,
    pub unset_condition_keys: UnsetConditionKeys,
    pub kubernetes: kube::Backend,
    /// Keeps the tables in this file, which must not have them yet.
    pub database: Option<PathBuf>,
    /// Real time added to each AWS call.
    pub latency: Duration,
    /// Programs reach AWS over HTTPS, and trust the certificates in this file. It must hold
    /// [`crate::certificate_authority`].
    pub ca_bundle_path: Option<PathBuf>,
    /// EKS calls a second that the product may make in each account.
    pub eks_rate: Option<u32>,
    pub interruptions: Vec<Interruption>,
}

/// AWS with the stack installed, on a loopback port. It stops when dropped.
pub struct Sandbox {
    cloud: Arc<Cloud>,
    server: Server,
    connector: InProcessConnector,
    endpoint: String,
    https: Option<Https>,
    _tasks: JoinSet<()>,
}

impl Sandbox {
    pub async fn start(options: Options) -> Result<Self, Error> {
        let stack = Stack::new(options.stack)?;
        let tables =
            Tables::create(&stack, options.database.as_deref(), options.clock.now() - STACK_AGE)?;
        let cloud = Arc::new(Cloud {
            seed: options.seed,
            clock: options.clock,
            delivery: options.delivery,
            unset_condition_keys: options.unset_condition_keys,
            faults: Faults::new(options.seed, options.interruptions, options.eks_rate).into(),
            tables: tables.into(),
            invocation_queue: InvocationQueue::new(&stack)?.into(),
            stack,
            keys: Default::default(),
            calls: Default::default(),
            first_request: Default::default(),
            access: Default::default(),
            published: Default::default(),
            ad_hoc: Default::default(),
            pending_decisions: Default::default(),
            changed: Default::default(),
        });
        let kubernetes = Kubernetes::start(cloud.clone(), options.kubernetes).await?;
        let router = kubernetes.get_router();
        let catalog = options.catalog.map_or_else(Catalog::built_in, Ok)?;
        let eks = Eks::new(cloud.clone(), kubernetes, catalog, options.timing);
        let server =
            Server { cloud: cloud.clone(), eks: Arc::new(eks.into()), latency: options.latency };
        let connector = InProcessConnector::new(server.clone(), router);
        let mut tasks = JoinSet::new();
        let endpoint = server.clone().listen(None, &mut tasks).await?;
        let mut https = None;
        if let Some(ca_bundle_path) = options.ca_bundle_path {
            let endpoint = server.clone().listen(Some(&get_tls()?.acceptor), &mut tasks).await?;
            https = Some(Https { endpoint, ca_bundle_path });
        }
        Ok(Self { cloud, server, connector, endpoint, https, _tasks: tasks })
    }

    /// The URL of every AWS service.
    pub fn endpoint(&self) -> &str {
        &self.endpoint
    }

    /// The transport that reaches AWS and the clusters without a socket.
    pub fn get_in_process_connector(&self) -> InProcessConnector {
        self.connector.clone()
    }

    pub fn hub(&self) -> &AccountRegion {
        &self.cloud.stack.location
    }

    /// One of the hub stack's outputs, or `None` if it has no such output.
    pub fn output(&self, name: &str) -> &str {
        self.cloud.stack.hub.deployment.outputs.get(name).map_or("", String::as_str)
    }

    /// A session with full access to an account and its clusters, exempt from faults.
    pub fn administrator(&self, location: &AccountRegion) -> Session {
        self.session(Identity::administrator(&self.cloud.stack, location), &location.region)
    }

    /// A new instance of a function, with its role and its variables.
    pub fn function(&self, function: Function) -> Result<Session, Error> {
        let (resource, _) = self.cloud.stack.function(function)?;
        let identity = Identity::of_function(&self.cloud.stack, function)?;
        let lambda = json!({
            "AWS_LAMBDA_FUNCTION_NAME": resource.name,
            "AWS_LAMBDA_FUNCTION_VERSION": "$LATEST",
            "AWS_LAMBDA_FUNCTION_MEMORY_SIZE": resource.properties["MemorySize"],
        });
        let variables =
            fields(&resource.properties["Environment"]["Variables"]).chain(fields(&lambda));
        Ok(Session {
            variables: variables.map(|(name, value)| (name.clone(), scalar(value))).collect(),
            timeout: Duration::from_secs(
                number(&resource.properties["Timeout"]).unwrap_or(3) as u64
            ),
            ..self.session(identity, &self.hub().region)
        })
    }

    /// Registers an externally issued access key as a function's identity.
    pub fn admit(
        &self,
        function: Function,
        access_key_id: &str,
        secret_access_key: &str,
    ) -> Result<(), Error> {
        let identity = Identity::of_function(&self.cloud.stack, function)?;
        self.cloud
            .keys
            .lock()
            .admit(access_key_id, Identity { secret: secret_access_key.into(), ..identity });
        Ok(())
    }

    fn session(&self, identity: Identity, region: &str) -> Session {
        Session {
            killed: identity
                .process
                .as_ref()
                .map(|process| process.killed.clone())
                .unwrap_or_default(),
            access_key_id: self.cloud.keys.lock().issue(identity),
            region: region.into(),
            variables: BTreeMap::new(),
            timeout: Duration::from_secs(900),
            endpoint: self.endpoint.clone(),
            https: self.https.clone(),
            clock: self.cloud.clock.clone(),
        }
    }

    /// Calls a JSON service as an administrator. For EKS, the cluster is `name`.
    pub async fn call(
        &self,
        location: &AccountRegion,
        action: &str,
        input: Value,
    ) -> Result<Value, ApiError> {
        let (service, operation) = action.split_once(':').unwrap_or(("", action));
        let caller = Arc::new(Identity::administrator(&self.cloud.stack, location));
        let reply = self
            .server
            .handle(Request::new(caller, &location.region, service, operation, input))
            .await;
        Ok(dynamodb::parse(&reply.ok_or_else(|| ApiError::internal_error(service))??.body))
    }
}

/// Time.
impl Sandbox {
    pub fn clock(&self) -> &Clock {
        &self.cloud.clock
    }

    /// The time of the next EKS task, timer or invocation.
    pub async fn next_due(&self) -> Option<Timestamp> {
        let eks = self.server.eks.lock().await.next_due();
        let invocation_queue = self.cloud.invocation_queue.lock().next_due();
        [eks, invocation_queue, self.clock().get_next_deadline()].into_iter().flatten().min()
    }

    /// Jumps to `time`, running each EKS task at its due time.
    pub async fn advance_to(&self, time: Timestamp) -> Result<(), Error> {
        let mut eks = self.server.eks.lock().await;
        loop {
            let stop = eks.next_due().filter(|due| *due <= time);
            self.clock().jump_to(stop.unwrap_or(time));
            eks.settle_kubernetes().await?;
            eks.run_due_tasks().await?;
            if stop.is_none() {
                return Ok(());
            }
        }
    }

    pub async fn advance(&self, by: SignedDuration) -> Result<(), Error> {
        self.advance_to(self.clock().now() + by).await
    }

    /// Completes when a task, event or message is scheduled after this call.
    pub fn changed(&self) -> impl Future<Output = ()> {
        self.cloud.changed.notified()
    }

    /// Awaits `work`, such as a program that polls the sandbox, while the clock runs 100 times
    /// as fast as the system clock.
    pub async fn run_accelerated<T>(&self, work: impl Future<Output = T>) -> Result<T, Error> {
        let mut work = std::pin::pin!(work);
        loop {
            match tokio::time::timeout(Duration::from_millis(20), &mut work).await {
                Ok(result) => return Ok(result),
                Err(_) => self.advance(SignedDuration::from_secs(2)).await?,
            }
        }
    }
}

/// Clusters, which are named by ARN, and the catalog.
impl Sandbox {
    /// Returns the ARNs of the clusters that `spec` defines.
    pub async fn add_clusters(&self, spec: &ClusterSpec) -> Result<Vec<String>, Error> {
        self.server.eks.lock().await.add(spec).await
    }

    /// Creates a cluster that was added with `exists: false`, or that has been deleted.
    pub async fn create_cluster(&self, arn: &str, creation: &Creation) -> Result<(), ApiError> {
        self.server.eks.lock().await.create(arn, creation)
    }

    pub async fn upgrade_cluster(&self, arn: &str, upgrade: &Upgrade) -> Result<(), ApiError> {
        self.server.eks.lock().await.upgrade(arn, upgrade).map(drop)
    }

    pub async fn delete_cluster(&self, arn: &str) -> Result<(), ApiError> {
        self.server.eks.lock().await.delete(arn)
    }

    /// Replaces a cluster's managed node groups: their names and Kubernetes versions.
    pub async fn set_node_groups(
        &self,
        arn: &str,
        groups: BTreeMap<String, String>,
    ) -> Result<(), Error> {
        self.server.eks.lock().await.set_node_groups(arn, groups)
    }

    /// `None` until the cluster is first active.
    pub async fn kubernetes(&self, arn: &str) -> Option<Arc<kube::Cluster>> {
        self.server.eks.lock().await.kubernetes(arn)
    }

    pub async fn change_kubernetes(&self, arn: &str, change: &kube::Change) -> Result<(), Error> {
        self.server.eks.lock().await.change_kubernetes(arn, change).await
    }

    /// The cluster's managed add-ons by name, as DescribeAddon shows them. No call is logged.
    pub async fn addons(&self, arn: &str) -> Result<BTreeMap<String, Value>, Error> {
        self.server.eks.lock().await.addons(arn).await
    }

    pub async fn change_catalog(&self, change: &CatalogChange) {
        self.server.eks.lock().await.catalog.change(change);
    }

    /// Removes from ECR every image whose `<account>/<repository>:<tag>` contains `part`.
    pub async fn remove_images(&self, part: &str) {
        self.server.eks.lock().await.missing_images.push(part.into());
    }

    pub async fn add_addon_fault(&self, addon_fault: AddonFault) {
        self.server.eks.lock().await.addon_faults.push(addon_fault);
    }
}

/// Faults, events and invocations.
impl Sandbox {
    pub fn add_fault(&self, fault: Fault) {
        self.cloud.faults.lock().add(fault, self.clock().now());
    }

    pub fn clear_faults(&self) {
        self.cloud.faults.lock().clear();
    }

    /// Fires the scheduled rules in `location`: the sweep in the hub's, the heartbeat in any other.
    pub fn fire_schedules(&self, location: &AccountRegion) -> Result<(), Error> {
        self.cloud.fire_schedules(location)
    }

    /// Puts a whole event on a default bus, as an AWS service would.
    pub fn put_event(&self, location: &AccountRegion, event: &Value) -> Result<(), Error> {
        self.cloud.put_on_default_bus(location, event, SignedDuration::ZERO)
    }

    /// Invokes a function as a rule would, with any payload.
    pub fn invoke(&self, function: Function, payload: Value) {
        self.cloud.invocation_queue.lock().invoke_later(
            &self.cloud,
            function,
            payload,
            SignedDuration::ZERO,
        );
    }

    /// The next payload that is due, within the stack's limits on concurrency.
    pub fn next_invocation(&self) -> Option<Invocation> {
        self.cloud.invocation_queue.lock().take(&self.cloud)
    }

    /// `reply` is `None` if the function failed or was killed.
    pub fn finish(&self, invocation: Invocation, reply: Option<&Value>) {
        self.cloud.invocation_queue.lock().finish(&self.cloud, invocation, reply);
    }

    /// Moves dead letters back to the queues that they came from.
    pub fn redrive(&self) {
        let mut invocation_queue = self.cloud.invocation_queue.lock();
        for queue in invocation_queue
            .dead_letters()
            .into_iter()
            .map(|letter| letter.queue)
            .collect::<BTreeSet<_>>()
        {
            invocation_queue.queues.redrive(&queue, self.clock().now());
        }
    }

    /// Stores a policy item, given as plain JSON, as someone editing the table would.
    pub async fn put_policy(&self, item: &Value) -> Result<(), Error> {
        Ok(self
            .call(self.hub(), "dynamodb:PutItem", self.build_policy_request(item)?)
            .await
            .map(drop)?)
    }

    /// Stores a policy item without a stream record.
    pub fn seed_policy(&self, item: &Value) -> Result<(), Error> {
        dynamodb::call(
            &self.cloud.tables.lock().store,
            "PutItem",
            &self.build_policy_request(item)?,
        )?;
        Ok(())
    }

    fn build_policy_request(&self, item: &Value) -> Result<Value, Error> {
        let item: serde_dynamo::Item = serde_dynamo::to_item(item)?;
        Ok(json!({ "TableName": self.output("PolicyTable"), "Item": item }))
    }

    pub async fn delete_policy(&self, id: &str) -> Result<(), Error> {
        let request =
            json!({ "TableName": self.output("PolicyTable"), "Key": { "id": { "S": id } } });
        Ok(self.call(self.hub(), "dynamodb:DeleteItem", request).await.map(drop)?)
    }
}

/// Recorded results.
impl Sandbox {
    pub fn calls(&self) -> Vec<Call> {
        self.cloud.calls.lock().clone()
    }

    /// When the first AWS request since the last call arrived, before any added latency.
    pub fn take_first_request(&self) -> Option<Timestamp> {
        self.cloud.first_request.lock().take()
    }

    /// The events put on the stack's bus, in their envelopes.
    pub fn published(&self) -> Vec<(Timestamp, Value)> {
        self.cloud.published.lock().events.clone()
    }

    /// The messages published to the alert topic.
    pub fn alerts(&self) -> Vec<(Timestamp, String)> {
        self.cloud.published.lock().alerts.clone()
    }

    pub fn dead_letters(&self) -> Vec<DeadLetter> {
        self.cloud.invocation_queue.lock().dead_letters()
    }

    /// The names of the rules and queues that calls have made and not removed.
    pub fn list_ad_hoc_resources(&self) -> Vec<String> {
        self.cloud.ad_hoc.lock().names()
    }

    pub fn count_sent_messages(&self) -> usize {
        self.cloud.invocation_queue.lock().queues.iter().map(|(_, queue)| queue.sent).sum()
    }

    /// Every grant of the hub's roles, and of a member's once one has been used.
    pub fn grants(&self) -> BTreeSet<Grant> {
        self.cloud.stack.grants()
    }

    /// A table's items as plain JSON. `output` names the table, such as `AuditTable`.
    pub fn items(&self, output: &str) -> Result<Vec<Value>, Error> {
        let (mut request, mut items) = (json!({ "TableName": self.output(output) }), Vec::new());
        loop {
            let page = dynamodb::parse(&dynamodb::call(
                &self.cloud.tables.lock().store,
                "Scan",
                &request,
            )?);
            for item in list(&page["Items"]) {
                items.push(to_plain_item(item)?);
            }
            let Some(last) = page.get("LastEvaluatedKey") else { return Ok(items) };
            request["ExclusiveStartKey"] = last.clone();
        }
    }
}

/// Turns an item in DynamoDB's typed JSON into plain JSON.
pub(crate) fn to_plain_item(item: &Value) -> Result<Value, Error> {
    let item: serde_dynamo::Item = serde::Deserialize::deserialize(item)?;
    Ok(serde_dynamo::from_item(item)?)
}
