//! Reads files of items, and validates the items against each other.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::ControlFlow,
};

use super::{
    cni::CniSettings,
    dynamo,
    id::PolicyId,
    item::{Item, Stored},
    limits, merge,
    problem::{Position, Problem, escape_for_display, truncate_problems},
    read,
    tree::{Node, NodeValue},
    yaml::{self, Root},
};
use crate::arn::AllowedAccounts;

/// Reads YAML, JSON or DynamoDB JSON that contains one item, a list, or several documents.
///
/// Each item is validated in isolation. [`super::resolve`] and [`Batch::check`] find
/// contradictions.
pub fn parse_items(
    text: &str,
    allowed_accounts: Option<&AllowedAccounts>,
) -> Result<Vec<Item>, Vec<Problem>> {
    let mut batch = Batch::default();
    batch.add(None, text, allowed_accounts);
    if batch.problems.is_empty() { Ok(batch.items) } else { Err(truncate_problems(batch.problems)) }
}

/// Writes one document per item, including configuration values. [`parse_items`] is the inverse.
pub fn write_yaml(items: &[Item]) -> Result<String, serde_saphyr::ser::Error> {
    if items.is_empty() { Ok("[]\n".into()) } else { serde_saphyr::to_string_multiple(items) }
}

/// The items of any number of files.
#[derive(Default)]
pub struct Batch {
    items: Vec<Item>,
    problems: BTreeSet<Problem>,
    /// The first location of each ID, including those of invalid items.
    ids: BTreeMap<PolicyId, (Option<String>, Option<Position>)>,
    /// A file was only partly read, so it may define a profile that appears to be missing.
    incomplete: bool,
}

impl Batch {
    pub fn read(&mut self, file: &str, text: &str, allowed_accounts: Option<&AllowedAccounts>) {
        self.add(Some(file), text, allowed_accounts);
    }

    /// The items that are valid in isolation, in input order.
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// The first problems in the files, and those that writing them over `stored` would cause.
    /// Problems that `stored` already has are excluded.
    pub fn check(&self, stored: &[Stored]) -> Vec<Problem> {
        let mut problems = self.problems.clone();
        let mut table: BTreeMap<PolicyId, Option<&Item>> = BTreeMap::new();
        for stored in stored {
            let id = stored.id.parse().ok().filter(|id: &PolicyId| id.to_string() == stored.id);
            table.extend(id.map(|id| (id, stored.item.as_ref().ok())));
        }
        let before = find_conflicts(&table);
        table.extend(self.ids.keys().map(|id| (id.clone(), None)));
        table.extend(self.items.iter().filter_map(|item| Some((item.id.clone()?, Some(item)))));
        if !self.incomplete {
            problems.extend(
                find_conflicts(&table).into_iter().filter(|problem| !before.contains(problem)),
            );
            for item in self.items.iter().filter(|item| item.id.is_none()) {
                let default_level = table.get(&PolicyId::Default).copied();
                problems.extend(check_levels(
                    default_level.into_iter().chain([Some(item)]).collect(),
                    &table,
                ));
            }
        }
        truncate_problems(problems)
    }

    /// One problem for each item without an id, which cannot be stored.
    pub fn check_missing_ids(&self) -> Vec<Problem> {
        let fix = "add a cluster ARN, account:<id>, profile:<name> or default";
        let without_id = self.items.iter().filter(|item| item.id.is_none());
        truncate_problems(
            without_id
                .map(|item| item.build_problem("id", "an item needs an id to be stored", fix)),
        )
    }

    fn add(&mut self, file: Option<&str>, text: &str, allowed_accounts: Option<&AllowedAccounts>) {
        let mut item_count = 0;
        let result = visit_items(text, |node| {
            if self.problems.len() > limits::PROBLEMS {
                self.incomplete = true;
                return ControlFlow::Break(());
            }
            item_count += 1;
            self.add_item(file, node, allowed_accounts, item_count);
            ControlFlow::Continue(())
        });
        if let Err(problem) = result {
            self.incomplete = true;
            self.problems.insert(Problem { file: file.map(String::from), ..problem });
        }
    }

    fn add_item(
        &mut self,
        file: Option<&str>,
        node: &Node,
        allowed_accounts: Option<&AllowedAccounts>,
        number: usize,
    ) {
        let file = file.map(String::from);
        let (id, mut item) = read::read_item(node, allowed_accounts, &format!("item {number}"));
        if let Some(id) = id {
            if let Some((first_file, first_at)) = self.ids.get(&id) {
                let line = first_at.map_or(0, |at| at.line);
                let file_suffix =
                    first_file.as_deref().map(|file| format!(" of {}", escape_for_display(file)));
                let fault =
                    format!("already used at line {line}{}", file_suffix.unwrap_or_default());
                let problem = Problem::new(node.at, fault, "merge the two items");
                let mut problems = item.err().unwrap_or_default();
                problems.push(Problem { item: id.to_string(), field: "id".into(), ..problem });
                item = Err(problems);
            } else {
                self.ids.insert(id, (file.clone(), node.at));
            }
        }
        match item {
            Ok(item) => self.items.push(Item { file, ..item }),
            Err(problems) => self.problems.extend(
                problems.into_iter().map(|problem| Problem { file: file.clone(), ..problem }),
            ),
        }
    }
}

/// Calls `visit` for each item of `text`, until it returns `Break`.
fn visit_items(text: &str, mut visit: impl FnMut(&Node) -> ControlFlow<()>) -> Result<(), Problem> {
    if text.len() > limits::FILE_BYTES {
        let fault = format!("larger than {} MiB", limits::FILE_BYTES >> 20);
        return Err(Problem::new(None, fault, "split it into several files"));
    }
    let mut result =
        Err(Problem::new(None, "holds no policy", "write an item, such as `id: default`"));
    yaml::visit_roots(text, limits::FILE_BYTES, |root| {
        result = Ok(());
        let document = match root {
            Root::Element(node) => return visit(&node),
            Root::Document(node) => node,
        };
        match dynamo::extract_response_items(&document).unwrap_or(Ok(&document)) {
            Ok(Node { content: NodeValue::List(list), .. }) => {
                list.iter().filter(|node| !node.is_blank()).try_for_each(&mut visit)
            }
            Ok(node) => visit(node),
            Err(problem) => {
                result = Err(problem);
                ControlFlow::Break(())
            }
        }
    })?;
    result
}

/// Items by ID. `None` is an invalid item whose problems are already reported.
type Table<'a> = BTreeMap<PolicyId, Option<&'a Item>>;

/// Missing profiles and contradictions, for every cluster that `table` could cover.
fn find_conflicts(table: &Table) -> BTreeSet<Problem> {
    let mut problems = BTreeSet::new();
    for (id, item) in table {
        let ids = match id {
            PolicyId::Profile(_) => {
                // Another level may set `chained`, so a profile is checked in isolation only if it
                // sets `cniMode`.
                let explicit = item.filter(|item| item.fields.cni_mode.is_some());
                problems.extend(
                    explicit.and_then(|item| CniSettings::merge(&[item]).find_contradiction()),
                );
                continue;
            }
            PolicyId::Default => vec![PolicyId::Default],
            PolicyId::Account(_) => vec![PolicyId::Default, id.clone()],
            PolicyId::Cluster(cluster) => merge::get_level_ids(cluster).into(),
        };
        problems.extend(check_levels(
            ids.iter().filter_map(|id| table.get(id).copied()).collect(),
            table,
        ));
    }
    problems
}

fn check_levels<'a>(levels: Option<Vec<&'a Item>>, table: &Table<'a>) -> Option<Problem> {
    let mut levels = levels?;
    if let Some((referrer, profile)) = merge::find_profile_reference(&levels) {
        match table.get(&profile) {
            Some(item) => merge::insert_profile(&mut levels, (*item)?),
            None => {
                // Profiles are adjacent in sort order. Bounding the comparisons keeps the cost
                // linear.
                let known = table.range(PolicyId::Profile(String::new())..).take(100);
                return Some(merge::build_missing_profile_problem(
                    referrer,
                    known.map(|(id, _)| id),
                ));
            }
        }
    }
    CniSettings::merge(&levels).find_contradiction()
}
