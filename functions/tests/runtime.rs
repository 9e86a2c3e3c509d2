//! The compiled functions, behind a Lambda Runtime API on loopback.

#![cfg(test)]

use std::{process::Command, sync::Arc};

use addonkeeper_sandbox::Function;
use addonkeeper_scenario::{ClockMode, Options, Scenario, run_scenario};

fn get_program(function: Function) -> Command {
    Command::new(match function {
        Function::Intake => env!("CARGO_BIN_EXE_intake"),
        Function::Reconcile => env!("CARGO_BIN_EXE_reconcile"),
        Function::Sweep => env!("CARGO_BIN_EXE_sweep"),
    })
}

#[tokio::test]
async fn sample_event_produces_an_audit_record_and_an_outcome_event() {
    let event: serde_json::Value =
        serde_json::from_str(include_str!("../../events/in/update-cluster-version.json")).unwrap();
    // Sandbox event delivery is disabled, so the functions receive only the file's event.
    let scenario = Scenario::parse(&format!(
        "clusters: [{{ name: prod, version: '1.33', defaults: managed, kubernetes: {{ access: rbac }} }}]
policies: [{{ id: default, customCni: cilium, addons: {{ kube-proxy: skip }} }}]
delivery: {{ cloudTrail: false, native: false }}
timing: {{ clusterUpgrade: 2m, addon: [5s, 5s] }}
runFor: 1h
events: [upgrade: {{ to: '1.34' }}, event: {event}, {{ at: 30m, sweep: {{}} }}]
expect:
  clusters:
    prod:
      writes: [UpdateAddon coredns v1.12.4-eksbuild.18]
      noWriteAfter: 20m"
    ));
    let options = Options {
        programs: Some(Arc::new(get_program)),
        clock_mode: ClockMode::Running,
        ..Options::default()
    };
    let report = run_scenario(&scenario.unwrap(), options).await.unwrap();
    assert!(report.problems.is_empty(), "{report}");
    assert_eq!(report.invocations.len(), 3);

    let record = report.audit.iter().find(|record| record["kind"] == "outcome").unwrap();
    assert_eq!((&record["status"], &record["trigger"]), (&"succeeded".into(), &"upgrade".into()));
    assert_eq!(record["addons"][1]["reason"], "custom-cni-declared");
    let published = &report.outcomes[0].detail;
    assert_eq!((&published["run"], &published["addons"]), (&record["run"], &record["addons"]));
}
