//! Relative links and their anchors.

use super::{
    CheckResult, assert_all_ok, ensure,
    page::{PAGES, Page},
};
use crate::repository;

fn check_link(page: &Page, link: &str) -> CheckResult {
    let (path, anchor) = link.split_once('#').unwrap_or((link, ""));
    let from = repository(&page.file);
    let target = if path.is_empty() { from } else { from.with_file_name(path) };
    let target = (target.canonicalize().ok())
        .and_then(|target| {
            Some(target.strip_prefix(repository("").canonicalize().ok()?).ok()?.to_owned())
        })
        .ok_or(format!("the link {link} leads to no file of the repository"))?;
    let target = PAGES.iter().find(|page| target.as_os_str() == page.file.as_str());
    let anchors = target.map_or(&[][..], |page| &page.anchors);
    ensure(
        anchor.is_empty() || anchors.iter().any(|candidate| candidate == anchor),
        format!("the link {link} leads to no heading. That file has: {}", anchors.join(", ")),
    )
}

#[test]
fn every_relative_link_resolves() {
    assert_all_ok(PAGES.iter().flat_map(|page| {
        let relative = page.links.iter().filter(|link| !link.text.contains(':'));
        relative.map(|link| (link.location.clone(), check_link(page, &link.text)))
    }));
}

#[test]
fn the_readme_links_to_every_page_of_the_manual() {
    let readme = PAGES.iter().find(|page| page.file == "README.md").unwrap();
    assert_all_ok(PAGES.iter().filter(|page| page.file.starts_with("docs/")).map(|page| {
        let is_linked = readme.links.iter().any(|link| link.text == page.file);
        (page.file.clone(), ensure(is_linked, "add it to the README's table of docs".into()))
    }));
}

#[test]
fn missing_file_missing_heading_or_external_path_is_an_error() {
    let page = Page::parse("docs/new.md", "");
    assert_eq!(check_link(&page, "../docs/cli.md#plan-and-sync"), Ok(()));
    for link in ["nothing.md", "cli.md#nothing", "../LICENSE#terms", "../.."] {
        assert!(check_link(&page, link).is_err(), "{link}");
    }
}
