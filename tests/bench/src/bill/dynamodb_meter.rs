//! DynamoDB capacity units for each logged call. The log has no responses, so item sizes for reads
//! come from replaying the earlier writes.

use std::collections::BTreeMap;

use addonkeeper_sandbox::{Call, Sandbox};
use anyhow::{Result, bail};
use serde_json::Value;

use super::usage::MeteredUsage;

const WRITE_UNIT: usize = 1024;
const READ_UNIT: usize = 4096;

/// DynamoDB bills this much storage for each item besides its attributes.
const ITEM_OVERHEAD_BYTES: usize = 100;

/// The table, the partition key and the sort key.
type Key = (String, String, String);

pub struct DynamoDbMeter {
    sizes: BTreeMap<Key, usize>,
    audit_table: String,
    state_table: String,
}

fn list_entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

fn list_elements(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}

fn get_text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// The size of an item in DynamoDB's typed JSON, by the rules of its developer guide.
fn item_size(item: &Value) -> usize {
    list_entries(item).map(|(name, value)| name.len() + value_size(value)).sum()
}

fn value_size(typed: &Value) -> usize {
    let size = |(kind, value): (&String, &Value)| match kind.as_str() {
        "S" => get_text(value).len(),
        "N" => get_text(value).len().div_ceil(2) + 1,
        "M" => 3 + list_entries(value).count() + item_size(value),
        "L" => 3 + list_elements(value).map(|element| 1 + value_size(element)).sum::<usize>(),
        _ => 1,
    };
    list_entries(typed).map(size).sum()
}

fn build_key(table: &str, item: &Value) -> Key {
    let partition =
        ["id", "scope", "subject"].into_iter().find_map(|name| item[name]["S"].as_str());
    (table.into(), partition.unwrap_or_default().into(), get_text(&item["key"]["S"]).into())
}

/// A request that finds nothing still costs one unit.
fn count_units(bytes: usize, unit: usize) -> f64 {
    bytes.div_ceil(unit).max(1) as f64
}

fn read_units(bytes: usize, request: &Value) -> f64 {
    count_units(bytes, READ_UNIT) * if request["ConsistentRead"] == true { 1.0 } else { 0.5 }
}

fn is_fleet((_, partition, sort): &Key) -> bool {
    partition == "fleet" && sort == "fleet"
}

impl DynamoDbMeter {
    /// A preexisting policy item is assumed to cost the same as an absent one.
    pub fn new(sandbox: &Sandbox) -> Self {
        let [audit_table, state_table] =
            ["AuditTable", "StateTable"].map(|name| sandbox.output(name).to_owned());
        Self { sizes: BTreeMap::new(), audit_table, state_table }
    }

    pub fn state_bytes(&self) -> f64 {
        let state = self.sizes.iter().filter(|((table, ..), _)| *table == self.state_table);
        state.map(|(_, size)| size + ITEM_OVERHEAD_BYTES).sum::<usize>() as f64
    }

    pub fn replay(&mut self, call: &Call) -> Result<MeteredUsage> {
        if call.service != "dynamodb" {
            return Ok(MeteredUsage::default());
        }
        let (request, took_effect) = (call.request(), call.error.is_none());
        let table = get_text(&request["TableName"]);
        let sum = |parts: Vec<MeteredUsage>| {
            parts.iter().fold(MeteredUsage::default(), |sum, part| sum.add_usage(part))
        };
        Ok(match call.operation.as_str() {
            "GetItem" => self.get(&build_key(table, &request["Key"]), &request),
            "BatchGetItem" => sum(list_entries(&request["RequestItems"])
                .flat_map(|(table, read)| {
                    list_elements(&read["Keys"]).map(|item| self.get(&build_key(table, item), read))
                })
                .collect()),
            "Query" if table == self.state_table => self.query(&request),
            "PutItem" => self.write("Put", &request, 1.0, took_effect),
            "TransactWriteItems" => sum(list_elements(&request["TransactItems"])
                .flat_map(list_entries)
                .map(|(kind, part)| self.write(kind, part, 2.0, took_effect))
                .collect()),
            "DescribeTable" => MeteredUsage::default(),
            other => bail!("the bill has no rule for DynamoDB's {other} on {table}"),
        })
    }

    fn size(&self, key: &Key) -> usize {
        self.sizes.get(key).copied().unwrap_or_default()
    }

    fn get(&self, key: &Key, request: &Value) -> MeteredUsage {
        let reads = read_units(self.size(key), request);
        MeteredUsage {
            reads,
            fleet_reads: if is_fleet(key) { reads } else { 0.0 },
            ..MeteredUsage::default()
        }
    }

    /// A query pays for the sum of its items' sizes.
    fn query(&self, request: &Value) -> MeteredUsage {
        let value = |name: &str| get_text(&request["ExpressionAttributeValues"][name]["S"]);
        let after = get_text(&request["ExclusiveStartKey"]["key"]["S"]);
        let found = self.sizes.iter().filter(|((table, scope, key), _)| {
            (table, scope.as_str()) == (&self.state_table, value(":scope"))
                && key.starts_with(value(":prefix"))
                && key.as_str() > after
        });
        let limit = request["Limit"].as_u64().map_or(usize::MAX, |limit| limit as usize);
        let bytes = found.take(limit).map(|(_, size)| size).sum();
        MeteredUsage { reads: read_units(bytes, request), ..MeteredUsage::default() }
    }

    /// A write pays for the larger of the old item and the new, even if its condition fails.
    fn write(
        &mut self,
        kind: &str,
        request: &Value,
        factor: f64,
        took_effect: bool,
    ) -> MeteredUsage {
        let (table, item) = (get_text(&request["TableName"]), &request["Item"]);
        let key = build_key(table, if kind == "Put" { item } else { &request["Key"] });
        let size = item_size(item);
        let base_units = count_units(size.max(self.size(&key)), WRITE_UNIT);
        let fleet_commits = f64::from(u8::from(is_fleet(&key)));
        let mut used =
            MeteredUsage { writes: base_units * factor, fleet_commits, ..MeteredUsage::default() };
        match kind {
            "Put" if took_effect => drop(self.sizes.insert(key, size)),
            "Delete" if took_effect => drop(self.sizes.remove(&key)),
            _ => {}
        }
        if took_effect && table == self.audit_table {
            // Both indexes project whole records, and are written outside the transaction.
            let indexes = if item.get("run").is_some() { 2.0 } else { 1.0 };
            (used.writes, used.by_time_writes) = (used.writes + base_units * indexes, base_units);
            used.audit_bytes = (size + ITEM_OVERHEAD_BYTES) as f64;
            used.index_bytes = used.audit_bytes * indexes;
        }
        used
    }
}
