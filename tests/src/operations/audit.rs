//! Tests of `audit`.

use serde_json::{Value, json};

use super::{HOSTILE, TestDirectory, assert_contains_all, assert_has_line, scale};

#[tokio::test]
async fn audit_shows_the_caller_and_policy_of_a_cni_change() {
    let directory = TestDirectory::from_demo_fleet().await;
    let steps = directory.query_audit("--cluster prod --addon vpc-cni --kind step").await;
    let [step] = &steps[..] else { panic!("{steps:?}") };
    let field = |name: &str| step[name].as_str().unwrap();
    let answer = directory
        .run_ok(&["audit", "--cluster", "prod", "--addon", "aws-node", "--during", "2027-03"])
        .await;
    let moved = "v1.20.4-eksbuild.2 -> v1.21.1-eksbuild.7";
    assert_has_line(
        &answer,
        &[
            "2027-03-08",
            "updated",
            moved,
            "assumed-role/pipeline/deploy",
            &field("policyHash")[..12],
        ],
    );
    assert!(!answer.contains("coredns"), "{answer}");

    let timeline = directory.run_ok(&["audit", "--run", field("run")]).await;
    assert_contains_all(
        &timeline,
        &[
            field("caller"),
            field("policyHash"),
            field("updateId"),
            "Request token",
            "Run succeeded",
        ],
    );

    // Skips, blocks, previews and edits are listed too, and none is shown as a change.
    let all = directory.run_ok(&["audit"]).await;
    assert_has_line(&all, &["us-east-1/edge", "vpc-cni", "skipped", "custom-cni-declared"]);
    assert_has_line(&all, &["/payments", "run blocked", "role-not-passable", "role/cni"]);
    assert_has_line(&all, &["/batch", "run previewed", "would-update"]);
    assert_has_line(&all, &["policy/arn:", "policy-edit", "wave"]);

    for (filters, subjects) in [
        ("--account 444455556666", "lab payments"),
        ("--status failed,blocked", "payments search"),
        ("--reason custom-cni-declared", "edge"),
        ("--reason custom-cni-declared --addon coredns", ""),
        ("--policy-id arn:aws:eks:eu-west-1:111122223333:cluster/staging", "staging"),
        ("--kind intent --until 2027-03-08T10:19+01:00", "prod"),
        ("--status failed --until 2027-03-08", "search"),
        ("--until 2027-03-07", ""),
        ("--since 2027-03-09", ""),
    ] {
        let records = directory.query_audit(filters).await;
        let name = |record: &Value| {
            record["subject"].as_str().unwrap().rsplit('/').next().unwrap().to_owned()
        };
        let names: std::collections::BTreeSet<_> = records.iter().map(name).collect();
        assert_eq!(Vec::from_iter(names).join(" "), subjects, "{filters}");
    }
}

#[tokio::test]
async fn invalid_filter_is_rejected_with_its_cause() {
    let (directory, _) = TestDirectory::from_scenario("about: empty").await;
    for (args, cause) in [
        ("--since 2027-02-30", "2027-03-14"),
        ("--since 2027-04 --until 2027-03", "later than"),
        ("--status faild", "failed"),
        ("--reason crashloop", "crash-loop"),
        ("--addon vpc-cin", "did you mean `vpc-cni`"),
        ("--account 1234", "twelve-digit"),
        ("--cluster prod", "no cluster named prod"),
        ("--cluster a/b", "cluster ARN"),
    ] {
        let output =
            directory.run(&Vec::from_iter(["audit"].into_iter().chain(args.split(' ')))).await;
        assert_eq!((output.code, output.stdout.as_str()), (2, ""), "{args}");
        assert_contains_all(&output.stderr, &[cause]);
    }
}

#[tokio::test]
async fn unreadable_or_newer_record_is_reported_and_others_are_printed() {
    let directory = TestDirectory::new().await;
    let mut records: Vec<_> = (0..5).map(scale::build_record).collect();
    records[1]["kind"] = json!(7);
    records[3]["formatVersion"] = json!(99);
    scale::insert_records(&directory, records.iter().cloned()).await;
    let output = directory.run(&["audit", "--output", "json"]).await;
    let printed: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(printed["records"], json!([records[0], records[2], records[4]]));
    assert_eq!((output.code, &printed["unreadable"]), (1, &json!(2)));
    assert_contains_all(&output.stderr, &[records[1]["key"].as_str().unwrap(), "newer release"]);
}

#[tokio::test]
async fn hostile_text_is_escaped_in_tables_csv_html_and_alerts() {
    let policy = json!({"id": HOSTILE, HOSTILE: 1});
    let scenario = json!({
        "about": "hostile text from a policy and from EKS",
        "clusters": [{"name": "prod", "version": "1.33", "defaults": "managed"}],
        "policies": [{"id": "default", "addons": {"vpc-cni": "skip", "coredns": "skip"}}],
        "mishaps": [{"addon": "kube-proxy", "conflict": HOSTILE}],
        "events": [{"trigger": {}}, {"upgrade": {"to": "1.34"}}, {"putPolicy": policy}],
    });
    let (directory, report) = TestDirectory::from_scenario(&scenario.to_string()).await;
    let mut injected = scale::build_record(0);
    (injected["caller"], injected["message"]) = (json!(HOSTILE), json!(HOSTILE));
    scale::insert_records(&directory, [injected.clone()]).await;
    directory.run_ok(&["pause", "--all", "--why", HOSTILE]).await;

    let run = injected["run"].as_str().unwrap();
    let csv = directory.run_ok(&["audit", "--output", "csv"]).await;
    let shown = [
        directory.run_ok(&["audit"]).await,
        directory.run_ok(&["audit", "--run", run]).await,
        directory.run_ok(&["status"]).await,
    ];
    for text in shown.iter().chain([&csv, &report.alerts.join("\n")]) {
        assert_contains_all(text, &["<script>alert(2)</script>"]);
        assert!(text.chars().all(|c| c == '\n' || !c.is_control()), "{text:?}");
    }
    let rows: Vec<_> =
        csv::Reader::from_reader(csv.as_bytes()).into_records().map(Result::unwrap).collect();
    assert!(rows.iter().flatten().any(|cell| cell.starts_with("'=1+1")));
    assert!(rows.iter().flatten().all(|cell| !cell.starts_with(['=', '+', '-', '@'])));

    let page = std::fs::read_to_string(directory.write_report().await).unwrap();
    assert_contains_all(&page, &["onerror=alert(1)", "default-src"]);
    assert_eq!(page.chars().find(|c| *c != '\n' && c.is_control()), None);
    assert_eq!((page.matches("<script").count(), page.matches("<img").count()), (1, 0));
}
