//! The stack's tables in the embedded store, with IAM, the policy table's stream and stale reads.

use std::{collections::HashMap, path::Path};

use addonkeeper_embedded::Store;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::{
    ApiError, Error, FaultKind,
    clock::to_epoch_seconds,
    cloud::Cloud,
    eks::MAX_STALENESS,
    json::{fields, list, remove_nulls, scalar, serialize, text},
    stack::{Permission, Stack},
    wire::{Reply, Request},
};

pub(crate) struct Tables {
    pub store: Store,
    /// When the stack was installed.
    pub created: Timestamp,
    tables: HashMap<String, Table>,
    /// By table and key: when an item last changed, and the GetItem response before that change.
    /// Few of these are ever read, so they are parsed on demand.
    history: HashMap<(String, String), (Timestamp, String)>,
}

struct Table {
    /// The hash key, then the range key if there is one.
    keys: Vec<String>,
    has_stream: bool,
}

/// A request's access to one item, or to a table as a whole.
struct ItemAccess<'a> {
    action: &'a str,
    table: &'a str,
    /// The item or its key.
    item: &'a Value,
}

impl Tables {
    pub fn create(stack: &Stack, file: Option<&Path>, created: Timestamp) -> Result<Self, Error> {
        let (store, mut tables) = (Store::open(file)?, HashMap::new());
        let existing = parse(&call(&store, "ListTables", &json!({}))?);
        if let Some(file) = file.filter(|_| !list(&existing["TableNames"]).is_empty()) {
            return Err(Error::DatabaseInUse(file.into()));
        }
        for table in stack.hub.deployment.of_kind("AWS::DynamoDB::Table") {
            let properties = &table.properties;
            let mut request = json!({ "TableName": table.name });
            for name in
                ["BillingMode", "AttributeDefinitions", "KeySchema", "GlobalSecondaryIndexes"]
            {
                request[name] = properties[name].clone();
            }
            call(&store, "CreateTable", &remove_nulls(request))?;
            let keys = list(&properties["KeySchema"])
                .iter()
                .map(|key| scalar(&key["AttributeName"]))
                .collect();
            let has_stream = properties.get("StreamSpecification").is_some();
            tables.insert(table.name.clone(), Table { keys, has_stream });
        }
        Ok(Self { store, created, tables, history: HashMap::new() })
    }

    fn get_key(&self, item_access: &ItemAccess) -> Value {
        let keys = self.tables.get(item_access.table).into_iter().flat_map(|table| &table.keys);
        keys.map(|name| (name.clone(), item_access.item[name].clone())).collect()
    }

    /// The body of a GetItem response, or "" if `table` or `key` is invalid.
    fn get_item_response(&self, table: &str, key: &Value) -> String {
        call(&self.store, "GetItem", &json!({ "TableName": table, "Key": key })).unwrap_or_default()
    }

    fn get_item(&self, table: &str, key: &Value) -> Value {
        parse_item(&self.get_item_response(table, key))
    }

    fn get_stale_item(&self, table: &str, key: &Value, now: Timestamp) -> Value {
        match self.history.get(&(table.to_owned(), key.to_string())) {
            Some((changed, response)) if *changed + MAX_STALENESS > now => parse_item(response),
            _ => self.get_item(table, key),
        }
    }

    /// The partition key that is accessed, or `None` for a table-level operation.
    fn get_leading_key<'a>(
        &self,
        item_access: &ItemAccess<'a>,
        request: &'a Request,
    ) -> Option<&'a str> {
        let (hash, input) = (self.tables.get(item_access.table)?.keys.first()?, &request.input);
        let queried = request.text("KeyConditionExpression").split(" AND ").find_map(|clause| {
            let (name, value) = clause.split_once(" = ")?;
            let name = input["ExpressionAttributeNames"][name].as_str().unwrap_or(name);
            (name == hash).then(|| &input["ExpressionAttributeValues"][value])
        });
        queried.unwrap_or(&item_access.item[hash])["S"].as_str()
    }

    /// AWS does not say whether `LeadingKeys` holds one item's key or those of the whole
    /// transaction, so a transaction must be allowed both ways.
    fn list_permissions(&self, request: &Request) -> Vec<Permission> {
        let item_accesses = list_item_accesses(request);
        let leading = |item_access| self.get_leading_key(item_access, request);
        let index = request.optional("IndexName").map(|index| format!("/index/{index}"));
        let index = index.unwrap_or_default();
        let enclosing =
            Some(&request.operation).filter(|operation| operation.starts_with("Transact"));
        let mut permissions = Vec::new();
        for item_access in &item_accesses {
            let arn = request
                .location
                .arn("dynamodb", format_args!("table/{}{index}", item_access.table));
            let permission = Permission::new(format!("dynamodb:{}", item_access.action), arn)
                .with("dynamodb:EnclosingOperation", enclosing);
            permissions.push(permission.clone().with("dynamodb:LeadingKeys", leading(item_access)));
            if enclosing.is_some() {
                permissions.push(
                    permission
                        .with("dynamodb:LeadingKeys", item_accesses.iter().filter_map(leading)),
                );
            }
        }
        permissions
    }
}

pub(crate) fn serve(cloud: &Cloud, request: &mut Request) -> Result<Reply, ApiError> {
    let (mut tables, now) = (cloud.tables.lock(), cloud.clock.now());
    for permission in tables.list_permissions(request) {
        request.require(permission)?;
    }
    if request.location != cloud.stack.location {
        return Err(ApiError::new(
            400,
            "ResourceNotFoundException",
            "Requested resource not found",
        ));
    }
    let (input, item_accesses) = (&request.input, list_item_accesses(request));
    let is_stale = |read: &Value| {
        request.fault == Some(FaultKind::StaleRead) && read["ConsistentRead"] != true
    };
    match request.operation.as_str() {
        "TransactWriteItems" if request.fault == Some(FaultKind::Conflict) => {
            return Err(build_cancellation_error("TransactionConflict", item_accesses.len()));
        }
        "TransactWriteItems" if request.fault == Some(FaultKind::FailedEntries) => {
            return Err(build_cancellation_error("ThrottlingError", item_accesses.len()));
        }
        "BatchGetItem" if request.fault == Some(FaultKind::FailedEntries) => {
            return get_first_keys_only(&tables.store, input).map(Reply::read);
        }
        "GetItem" if is_stale(input) => {
            let item = tables.get_stale_item(request.text("TableName"), &input["Key"], now);
            return Ok(Reply::read(remove_nulls(json!({ "Item": item }))));
        }
        "BatchGetItem" if fields(&input["RequestItems"]).all(|(_, read)| is_stale(read)) => {
            let responses = fields(&input["RequestItems"]).map(|(table, read)| {
                let items =
                    list(&read["Keys"]).iter().map(|key| tables.get_stale_item(table, key, now));
                (table.clone(), items.filter(|item| !item.is_null()).collect::<Value>())
            });
            return Ok(Reply::read(
                json!({ "Responses": responses.collect::<Value>(), "UnprocessedKeys": {} }),
            ));
        }
        "DescribeTable" => {
            let mut reply = parse(&call(&tables.store, "DescribeTable", input)?);
            reply["Table"]["CreationDateTime"] = to_epoch_seconds(tables.created).into();
            return Ok(Reply::read(reply));
        }
        _ => {}
    }

    let is_write = |item_access: &&ItemAccess| {
        matches!(item_access.action, "PutItem" | "UpdateItem" | "DeleteItem" | "BatchWriteItem")
    };
    let has_stream =
        |tables: &Tables, name: &str| tables.tables.get(name).is_some_and(|table| table.has_stream);
    let keeps_history = cloud.faults.lock().has(FaultKind::StaleRead);
    let watched = item_accesses
        .iter()
        .filter(is_write)
        .filter(|item_access| keeps_history || has_stream(&tables, item_access.table));
    let before: Vec<_> = watched
        .map(|item_access| (item_access.table, tables.get_key(item_access)))
        .map(|(table, key)| (table, tables.get_item_response(table, &key), key))
        .collect();
    let body = call_serialized(&tables.store, &request.operation, &request.serialized_input)?;
    for (table, old, key) in before {
        if has_stream(&tables, table) {
            let new = tables.get_item(table, &key);
            cloud.invocation_queue.lock().add_to_stream(cloud, &key, &parse_item(&old), &new);
        }
        tables.history.insert((table.to_owned(), key.to_string()), (now, old));
    }
    Ok(Reply { body, wrote: item_accesses.iter().any(|item_access| is_write(&item_access)) })
}

fn list_item_accesses(request: &Request) -> Vec<ItemAccess<'_>> {
    fn build_item_access<'a>(action: &'a str, part: &'a Value) -> ItemAccess<'a> {
        ItemAccess {
            action,
            table: text(&part["TableName"]),
            item: part.get("Item").unwrap_or(&part["Key"]),
        }
    }
    let (action, input) = (request.operation.as_str(), &request.input);
    let batches = fields(&input["RequestItems"]);
    match action {
        "TransactWriteItems" | "TransactGetItems" => {
            let parts = list(&input["TransactItems"]).iter().flat_map(fields);
            let action = |kind: &str| match kind {
                "Put" => "PutItem",
                "Update" => "UpdateItem",
                "Delete" => "DeleteItem",
                "Get" => "GetItem",
                _ => "ConditionCheckItem",
            };
            parts.map(|(kind, part)| build_item_access(action(kind), part)).collect()
        }
        "BatchGetItem" => batches
            .flat_map(|(table, read)| {
                list(&read["Keys"]).iter().map(move |item| ItemAccess { action, table, item })
            })
            .collect(),
        "BatchWriteItem" => batches
            .flat_map(|(table, writes)| {
                let parts = list(writes).iter().flat_map(fields);
                parts.map(move |(_, part)| ItemAccess { table, ..build_item_access(action, part) })
            })
            .collect(),
        _ => vec![build_item_access(action, input)],
    }
}

pub(crate) fn call(store: &Store, operation: &str, input: &Value) -> Result<String, ApiError> {
    call_serialized(store, operation, &serialize(input))
}

fn call_serialized(store: &Store, operation: &str, input: &str) -> Result<String, ApiError> {
    match store.call(operation, input.as_bytes()) {
        (200, body) => Ok(body),
        (status, body) => {
            let error = parse(&body);
            let code = text(&error["__type"]).rsplit('#').next().unwrap_or_default();
            let message = text(error.get("message").unwrap_or(&error["Message"]));
            Err(ApiError { body: Some(body), ..ApiError::new(status, code, message) })
        }
    }
}

pub(crate) fn parse(body: &str) -> Value {
    serde_json::from_str(body).unwrap_or_default()
}

/// The item in a GetItem response, or null.
fn parse_item(response: &str) -> Value {
    parse(response).get_mut("Item").map(Value::take).unwrap_or_default()
}

/// A BatchGetItem that reads one key of each table, and returns the others as unprocessed.
fn get_first_keys_only(store: &Store, input: &Value) -> Result<Value, ApiError> {
    let (mut first, mut unprocessed) = (input.clone(), json!({}));
    for (table, read) in fields(&input["RequestItems"]) {
        if let [key, rest @ ..] = list(&read["Keys"])
            && !rest.is_empty()
        {
            first["RequestItems"][table]["Keys"] = json!([key]);
            unprocessed[table] = read.clone();
            unprocessed[table]["Keys"] = json!(rest);
        }
    }
    let mut reply = parse(&call(store, "BatchGetItem", &first)?);
    reply["UnprocessedKeys"] = unprocessed;
    Ok(reply)
}

fn build_cancellation_error(reason: &str, items: usize) -> ApiError {
    let (code, message) = (
        "TransactionCanceledException",
        "Transaction cancelled, please refer cancellation reasons",
    );
    let reasons =
        (0..items).map(|index| json!({ "Code": if index == 0 { reason } else { "None" } }));
    let body = json!({ "__type": code, "Message": message, "CancellationReasons": reasons.collect::<Value>() });
    ApiError { body: Some(body.to_string()), ..ApiError::new(400, code, message) }
}
