//! The tables after a failed creation, an install, an update and the deletion of the stack.

use std::fs;

use addonkeeper_sandbox::{Options, ResolvedTemplate, Sandbox, StackSpec};

use super::{
    hub::{STACK, expect_text},
    ministack::{APPLY, Ministack, get_zip_directory},
};

/// The parameter accepts any number and an alarm only an integer, so this fails the creation late.
const FRACTIONAL_HOURS: &str = "SweepSilenceHours=1.5";

#[test]
fn an_update_that_omits_protect_tables_keeps_the_tables_protected() {
    let template = ResolvedTemplate::new(StackSpec::default()).unwrap();
    for table in ["PolicyTable", "StateTable", "AuditTable"] {
        assert_eq!(template.resource(table).unwrap().1["DeletionProtectionEnabled"], true);
    }
}

/// `DeletionProtectionEnabled` of every table.
async fn list_protection(ministack: &Ministack) -> Vec<bool> {
    let dynamodb = aws_sdk_dynamodb::Client::new(&ministack.sdk_config());
    let mut protection = Vec::new();
    for name in dynamodb.list_tables().send().await.unwrap().table_names() {
        let reply = dynamodb.describe_table().table_name(name).send().await.unwrap();
        protection.push(reply.table.unwrap().deletion_protection_enabled.unwrap());
    }
    protection
}

async fn assert_rollback_deleted_tables(ministack: &Ministack) {
    let describe = async |operation| {
        ministack.aws(&["cloudformation", operation, "--stack-name", STACK]).await
    };
    let stack = &describe("describe-stacks").await["Stacks"][0];
    assert_eq!(stack["StackStatus"], "ROLLBACK_COMPLETE");
    // Unlike AWS, ministack's rollback also deletes a protected table.
    let mut parameters = stack["Parameters"].as_array().unwrap().iter();
    let parameter = parameters.find(|parameter| parameter["ParameterKey"] == "ProtectTables");
    assert_eq!(parameter.unwrap()["ParameterValue"], "false");
    let events = describe("describe-stack-events").await;
    let deleted_tables = events["StackEvents"].as_array().unwrap().iter().filter(|event| {
        expect_text(&event["LogicalResourceId"]).ends_with("Table")
            && event["ResourceStatus"] == "DELETE_COMPLETE"
    });
    assert!(deleted_tables.count() > 0, "the creation failed before it had a table");
    assert!(list_protection(ministack).await.is_empty());
}

async fn delete_stack(ministack: &Ministack) {
    for operation in [&["delete-stack"][..], &["wait", "stack-delete-complete"]] {
        ministack.aws(&[&["cloudformation"], operation, &["--stack-name", STACK]].concat()).await;
    }
}

#[tokio::test]
#[ignore = "needs ministack: run tests/stack/run.sh"]
async fn the_script_leaves_no_table_after_a_rollback_and_protected_tables_otherwise() {
    let sandbox = Sandbox::start(Options::default()).await.unwrap();
    let ministack = Ministack::start(&sandbox).await;
    let arguments = ["--bucket", "code", "--zips", &get_zip_directory()];
    let failing_arguments = [&arguments[..], &[FRACTIONAL_HOURS]].concat();
    assert!(!ministack.try_run("infra/deploy.sh", &failing_arguments).await.status.success());
    assert_rollback_deleted_tables(&ministack).await;
    delete_stack(&ministack).await;

    for parameter in ["ReadOnly=true", "ReadOnly=false"] {
        ministack.run("infra/deploy.sh", &[&arguments[..], &[parameter]].concat()).await;
        assert_eq!(list_protection(&ministack).await, [true; 3], "{parameter}");
    }
    delete_stack(&ministack).await;
    assert_eq!(list_protection(&ministack).await, [true; 3]);
}

#[tokio::test]
#[ignore = "needs ministack: run tests/stack/run.sh"]
async fn the_module_leaves_no_table_after_a_rollback_and_warns_until_the_tables_are_protected() {
    let sandbox = Sandbox::start(Options::default()).await.unwrap();
    let ministack = Ministack::start(&sandbox).await;
    ministack.init_terraform().await;
    let variables_file = ministack.directory.path().join("tests/stack/terraform.tfvars");
    fs::write(&variables_file, format!("parameters = {{ {FRACTIONAL_HOURS} }}")).unwrap();
    assert!(!ministack.run_terraform(APPLY).await.status.success());
    assert_rollback_deleted_tables(&ministack).await;
    fs::remove_file(variables_file).unwrap();

    for is_protected in [false, true] {
        let output = ministack.run_terraform(APPLY).await;
        assert!(output.status.success(), "{output:?}");
        assert_eq!(list_protection(&ministack).await, [is_protected; 3]);
        let has_warning = String::from_utf8_lossy(&output.stdout).contains("Apply again");
        assert_eq!(has_warning, !is_protected, "{output:?}");
    }
    let output = ministack.run_terraform(["destroy", "-auto-approve"]).await;
    assert!(output.status.success(), "{output:?}");
    assert_eq!(list_protection(&ministack).await, [true; 3]);
}
