//! A read-only check of a Corefile against the CoreDNS that would have to load it.

use crate::version::AddonVersion;

const DEFAULT_COREFILE: &str = ".:53 { errors health { lameduck 5s } ready \
    kubernetes cluster.local in-addr.arpa ip6.arpa { pods insecure fallthrough in-addr.arpa ip6.arpa } \
    prometheus :9153 forward . /etc/resolv.conf cache 30 loop reload loadbalance }";

/// Each line's tokens, without comments. A quoted string is one token, whatever it holds.
fn tokenize_lines(corefile: &str) -> Vec<(usize, Vec<String>)> {
    let mut quoted = false;
    let mut lines = Vec::new();
    for (index, line) in corefile.lines().enumerate() {
        let (mut tokens, mut token, mut escaped) = (Vec::new(), String::new(), false);
        if quoted {
            token.push('"');
        }
        for c in line.chars() {
            match c {
                '#' if !quoted => break,
                '"' if !escaped => quoted = !quoted,
                _ => {}
            }
            escaped = c == '\\' && !escaped;
            if quoted || !c.is_whitespace() {
                token.push(c);
            } else if !token.is_empty() {
                tokens.push(std::mem::take(&mut token));
            }
        }
        tokens.extend((!token.is_empty()).then_some(token));
        lines.push((index + 1, tokens));
    }
    lines
}

/// Whether this is the EKS default, ignoring whitespace and comments.
pub fn is_default(corefile: &str) -> bool {
    tokenize_lines(corefile)
        .into_iter()
        .flat_map(|(_, tokens)| tokens)
        .eq(DEFAULT_COREFILE.split(' '))
}

/// Whether builds of this version probe `/ready`, which only the `ready` plugin serves.
fn probes_ready(version: AddonVersion) -> bool {
    let at = |minor, patch, build| AddonVersion { major: 1, minor, patch, build: Some(build) };
    version >= at(10, 1, 6) || (version.minor_version() == (1, 9) && version >= at(9, 3, 3))
}

/// What `target` would not start with, by line. No line is quoted, since one may hold a key.
pub fn list_problems(corefile: &str, target: AddonVersion) -> Vec<String> {
    let mut problems = Vec::new();
    let mut blocks: Vec<String> = Vec::new();
    let (mut ready, mut balanced) = (false, true);
    for (number, tokens) in tokenize_lines(corefile) {
        let mut directive: Option<&str> = None;
        for token in &tokens {
            match token.as_str() {
                "{" => blocks.push(directive.take().unwrap_or_default().into()),
                "}" => {
                    balanced &= blocks.pop().is_some();
                    directive = None;
                }
                _ if directive.is_some() => {}
                name => {
                    directive = Some(name);
                    let parent = blocks.get(1).map(String::as_str);
                    match (blocks.len(), parent, name) {
                        (1, _, "ready") => ready = true,
                        (1, _, "proxy") if target.minor_version() >= (1, 5) => {
                            problems.push(format!("line {number}: replace `proxy` with `forward`"));
                        }
                        (1, _, "federation")
                        | (2, Some("kubernetes"), "upstream" | "resyncperiod")
                            if target.minor_version() >= (1, 7) =>
                        {
                            problems.push(format!("line {number}: remove `{name}`"));
                        }
                        _ => {}
                    }
                }
            }
        }
    }
    if !balanced || !blocks.is_empty() {
        return vec!["its braces do not balance, so it cannot be checked".into()];
    }
    if !ready && probes_ready(target) {
        problems.push("add a line `ready` to a server block, or no pod will become ready".into());
    }
    problems
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list_test_problems(corefile: &str) -> Vec<String> {
        list_problems(corefile, "v1.12.4-eksbuild.1".parse().unwrap())
    }

    #[test]
    fn default_corefile_ignores_whitespace_and_comments() {
        assert!(is_default(&format!("# ours\n{}", DEFAULT_COREFILE.replace(' ', "\r\n  "))));
        assert!(!is_default(&DEFAULT_COREFILE.replace("30", "60")));
    }

    #[test]
    fn removed_directives_are_named_by_line() {
        let corefile = ".:53 {\n ready\n kubernetes c {\n  upstream\n }\n proxy . 10.0.0.2\n}";
        assert_eq!(
            list_test_problems(corefile),
            ["line 4: remove `upstream`", "line 6: replace `proxy` with `forward`"]
        );
    }

    #[test]
    fn the_same_words_in_comments_arguments_and_quotes_are_harmless() {
        let corefile =
            "proxy {\n ready # proxy\n log . \"a } \n proxy \\\" {\"\n rewrite name upstream b\n}";
        assert_eq!(list_test_problems(corefile), [""; 0]);
    }

    #[test]
    fn a_missing_ready_or_an_open_brace_is_a_problem() {
        assert!(list_test_problems(".:53 {\n # ready\n errors\n}")[0].contains("`ready`"));
        assert!(list_test_problems(".:53 {\n ready\n")[0].contains("braces"));
    }
}
