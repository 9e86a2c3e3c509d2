//! `policy diff` and `policy apply`: compute the same edits, and print or write them.

use std::{fmt::Write, path::PathBuf};

use addonkeeper_core::{
    hash_key::HashKey,
    policy::{self, Edit, EditKind, Item},
};
use addonkeeper_engine::{
    Engine, Error,
    store::{PolicyTable, generate_hash_key, load_policy_table, read_hash_key, write_policies},
};
use anyhow::Result;
use serde::Serialize;
use serde_json::{Value, json};

use super::output::{RedactionArgs, format_value};
use crate::{
    context::Context,
    exit::{Exit, bad_input},
    policy_args::{fail_on_problems, read_policy_files},
    render::{self, ERROR, SUCCESS, WARNING, sanitize},
};

#[derive(clap::Args)]
pub struct Args {
    /// Policy files, in YAML or JSON
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Also delete stored items that are in none of the files
    #[arg(long)]
    prune: bool,
    #[command(flatten)]
    redaction: RedactionArgs,
}

pub enum ApplyMode {
    Diff,
    Write { overwrite: Option<String> },
}

#[derive(Serialize)]
struct EditView<'a> {
    id: &'a str,
    edit: EditKind,
    conflict: bool,
    /// The stored item cannot be read, so its values are not among the changes.
    #[serde(rename = "storedInvalid")]
    stored_invalid: bool,
    changes: Vec<FieldChange>,
}

#[derive(Serialize)]
struct FieldChange {
    field: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    before: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    after: Option<Value>,
}

pub async fn run(context: &Context, args: Args, mode: ApplyMode) -> Result<Exit> {
    let engine = context.create_stack_engine().await?;
    let batch = read_policy_files(&args.files, engine.get_allowed_accounts())?;
    let table = load_policy_table(&engine.store, engine.get_allowed_accounts()).await?;
    let problems = batch.check(if args.prune { &[] } else { &table.items });
    fail_on_problems(&policy::truncate_problems(
        problems.into_iter().chain(batch.check_missing_ids()),
    ))?;
    if args.prune && batch.items().is_empty() {
        return Err(bad_input(
            "the files contain no item, so --prune would empty the table: name the right files",
        ));
    }

    let edits = policy::edits(batch.items(), &table.items, args.prune);
    let conflicts = || edits.iter().filter(|edit| edit.conflict).map(|edit| edit.id.as_str());
    let has_conflicts = conflicts().next().is_some();
    // A later process must compute the same token, so there is none without a stored key.
    let stored_key = read_hash_key(&engine.store).await?;
    let token = stored_key.as_ref().map(|hash_key| table.compute_token(conflicts(), hash_key));
    let hash_key = stored_key.map_or_else(generate_hash_key, Ok)?;
    let (blocked, applied) = match mode {
        ApplyMode::Write { overwrite }
            if !has_conflicts || (token.is_some() && overwrite == token) =>
        {
            (false, true)
        }
        _ => (has_conflicts, false),
    };
    if applied {
        write_edits(&engine, &table, &edits).await?;
    }

    let count = |kind| edits.iter().filter(|edit| edit.kind == kind).count();
    let changing =
        edits.iter().filter(|edit| !matches!(edit.kind, EditKind::Unchanged | EditKind::Kept));
    let views: Vec<_> =
        changing.map(|edit| build_edit_view(edit, args.redaction, &hash_key)).collect();
    let (unchanged, kept) = (count(EditKind::Unchanged), count(EditKind::Kept));
    let token = token.filter(|_| blocked);
    if context.wants_json()? {
        render::print_json(
            &json!({ "applied": applied, "edits": views, "unchanged": unchanged, "kept": kept, "overwriteToken": token }),
        )?;
    } else {
        let mut text = String::new();
        views.iter().try_for_each(|edit| format_edit(&mut text, edit))?;
        let [create, update, delete] =
            [EditKind::Create, EditKind::Update, EditKind::Delete].map(count);
        if applied {
            writeln!(
                text,
                "{create} created, {update} updated, {delete} deleted, {unchanged} unchanged."
            )?;
        } else {
            writeln!(
                text,
                "{create} to create, {update} to update, {delete} to delete, {unchanged} unchanged."
            )?;
        }
        if kept > 0 {
            writeln!(text, "{kept} in the table and in no file: kept, unless --prune is given.")?;
        }
        render::print(text)?;
    }
    for edit in edits.iter().filter(|edit| edit.kind == EditKind::Kept) {
        let problems = edit.old.iter().filter_map(|old| old.item.as_ref().err()).flatten();
        problems
            .for_each(|problem| render::print_note(format!("A stored item is invalid: {problem}")));
    }
    if !blocked {
        return Ok(Exit::Done);
    }
    let alternative = match token {
        Some(token) => format!(", or overwrite them with `policy apply --overwrite {token}`"),
        None => {
            ". An --overwrite token needs `dynamodb:GetItem` on the state table, and the hash key \
                 that the stack stores there at its next policy edit or sweep"
                .into()
        }
    };
    render::print_error(&format!(
        "nothing was written, because that would overwrite edits made outside `policy apply`. \
         Merge them into the files with `policy export`{alternative}"
    ));
    Ok(Exit::Blocked)
}

async fn write_edits(engine: &Engine, table: &PolicyTable, edits: &[Edit<'_>]) -> Result<()> {
    let writes: Vec<_> = edits.iter().filter(|edit| edit.writes()).collect();
    let (progress, mut written) = (render::start_spinner("Writing"), 0);
    let result = write_policies(&engine.store, table, &writes, |count| {
        written += count;
        progress.set_message(format!("Wrote {written} of {} items", writes.len()));
    });
    result.await.map_err(|error| {
        let cause = match error {
            Error::RevisionConflict => "an item was modified concurrently".into(),
            other => other.to_string(),
        };
        anyhow::anyhow!(
            "stopped after {written} of {} writes: {cause}. `policy diff` shows the remaining edits",
            writes.len()
        )
    })
}

fn build_edit_view<'a>(
    edit: &'a Edit,
    redaction: RedactionArgs,
    hash_key: &HashKey,
) -> EditView<'a> {
    let (old, new) = (edit.old.and_then(|old| old.item.as_ref().ok()), edit.new.as_ref());
    let (before, after) = (Item::values(old), Item::values(new));
    let changed = before.changed_paths(&after).into_iter();
    let (before, after) = (before.leaves(), after.leaves());
    let changes = changed.filter(|field| field != "id").map(|field| FieldChange {
        before: before.get(&field).map(|value| redaction.redact(&field, value, hash_key)),
        after: after.get(&field).map(|value| redaction.redact(&field, value, hash_key)),
        field,
    });
    let stored_invalid = edit.old.is_some() && old.is_none();
    EditView {
        id: &edit.id,
        edit: edit.kind,
        conflict: edit.conflict,
        stored_invalid,
        changes: changes.collect(),
    }
}

fn format_edit(text: &mut String, views: &EditView) -> std::fmt::Result {
    let style = match views.edit {
        EditKind::Create => SUCCESS,
        EditKind::Delete => ERROR,
        _ => WARNING,
    };
    write!(text, "{style}{}{style:#} {}", views.edit, sanitize(views.id))?;
    if views.conflict {
        let invalid = if views.stored_invalid { ", and invalid" } else { "" };
        write!(text, " {ERROR}(conflict: edited outside `policy apply`{invalid}){ERROR:#}")?;
    }
    writeln!(text)?;
    for FieldChange { field, before, after } in &views.changes {
        for (sign, style, value) in [('-', ERROR, before), ('+', SUCCESS, after)] {
            let Some(value) = value else { continue };
            writeln!(
                text,
                "  {style}{sign} {}: {}{style:#}",
                sanitize(field),
                sanitize(format_value(field, value))
            )?;
        }
    }
    Ok(())
}
