//! The command line with a profile that `aws login` wrote.

use std::fs;

use addonkeeper_sandbox::SECRET_ACCESS_KEY;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use sha2::{Digest, Sha256};

use crate::cli::TestCli;

const LOGIN_SESSION: &str = "arn:aws:iam::111122223333:user/administrator";

#[tokio::test]
async fn a_login_profile_signs_requests_with_its_cached_credentials() {
    let cli = TestCli::new("clusters: [{ name: prod, version: '1.33' }]").await;
    let (sandbox, home) = (&cli.world.sandbox, cli.directory.path());
    cli.write("config", format!("[profile console]\nlogin_session = {LOGIN_SESSION}\n"));
    let run_plan = async || {
        let mut command = cli.build_command("plan --cluster prod --profile console");
        command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
        command.env("AWS_CONFIG_FILE", home.join("config"));
        tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap()
    };

    let output = run_plan().await;
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(stderr.contains("no usable AWS credentials"), "{output:?}");
    assert!(sandbox.calls().is_empty());

    // The SDK uses refreshToken and dpopKey only within 5 minutes of expiresAt.
    let token = json!({
        "accessToken": {
            "accessKeyId": sandbox.administrator(sandbox.hub()).access_key_id,
            "secretAccessKey": SECRET_ACCESS_KEY,
            "sessionToken": "test",
            "accountId": sandbox.hub().account,
            "expiresAt": Timestamp::now() + SignedDuration::from_hours(1),
        },
        "clientId": "test",
        "refreshToken": "test",
        "dpopKey": "test",
    });
    let cache_directory = home.join(".aws/login/cache");
    fs::create_dir_all(&cache_directory).unwrap();
    let file_name = format!("{}.json", hex::encode(Sha256::digest(LOGIN_SESSION)));
    fs::write(cache_directory.join(file_name), token.to_string()).unwrap();

    let output = run_plan().await;
    assert!(output.status.success(), "{output:?}");
    let calls = sandbox.calls();
    let request = calls.iter().find(|call| call.operation == "DescribeCluster").unwrap();
    assert_eq!(request.caller, LOGIN_SESSION);
}
