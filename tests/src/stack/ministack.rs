//! A ministack instance for one test, with IAM enforced, and its client programs.

use std::{
    fs::{self, File},
    net::{Ipv4Addr, TcpListener, TcpStream},
    os::unix::process::CommandExt,
    path::Path,
    process::{Child, Command, Output},
    time::Duration,
};

use crate::repository;
use addonkeeper_sandbox::Sandbox;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::{Credentials, provider::SharedCredentialsProvider};
use serde_json::Value;
use tempfile::TempDir;

const REGION: &str = "eu-west-1";
pub const APPLY: [&str; 2] = ["apply", "-auto-approve"];

pub fn get_zip_directory() -> String {
    std::env::var("ADDONKEEPER_ZIPS").expect("tests/stack/run.sh sets ADDONKEEPER_ZIPS")
}

/// Calls `poll` once a second. The timeout only keeps a broken stack from hanging the test.
pub async fn wait_until<T>(description: &str, mut poll: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..420 {
        if let Some(found) = poll().await {
            return found;
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
    panic!("timed out waiting for {description}");
}

pub struct Ministack {
    url: String,
    process: Child,
    pub directory: TempDir,
}

impl Ministack {
    /// Its functions reach EKS, ECR and EC2 at `sandbox`, and all other services in ministack.
    pub async fn start(sandbox: &Sandbox) -> Self {
        let port =
            TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap().local_addr().unwrap().port();
        let url = format!("http://127.0.0.1:{port}");
        let directory = TempDir::new().unwrap();
        let log = File::create(directory.path().join("log")).unwrap();
        let process = build_command(&url, directory.path(), ".tools/ministack/bin/ministack")
            .envs(
                ["EKS", "ECR", "EC2"]
                    .map(|service| (format!("AWS_ENDPOINT_URL_{service}"), sandbox.endpoint())),
            )
            .envs([
                ("AUTH", "true"),
                ("BIND_HOST", "127.0.0.1"),
                ("GATEWAY_PORT", &port.to_string()),
                ("MINISTACK_ACCOUNT_ID", &sandbox.hub().account),
                ("MINISTACK_REGION", REGION),
                ("LAMBDA_EXECUTOR", "local"),
                ("DOCKER_HOST", &format!("unix://{}/no-docker", directory.path().display())),
                ("SFTP_ENABLED", "0"),
                ("IOT_MTLS_ENABLED", "0"),
            ])
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .process_group(0)
            .spawn()
            .expect("tests/stack/run.sh installs ministack");
        let ministack = Self { url, process, directory };
        wait_until("ministack", async || TcpStream::connect((Ipv4Addr::LOCALHOST, port)).ok())
            .await;
        ministack
            .aws(&[
                "s3api",
                "create-bucket",
                "--bucket",
                "code",
                "--create-bucket-configuration",
                "LocationConstraint=eu-west-1",
            ])
            .await;
        ministack
    }

    pub fn sdk_config(&self) -> SdkConfig {
        SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .endpoint_url(&self.url)
            .region(Region::new(REGION))
            .credentials_provider(SharedCredentialsProvider::new(Credentials::new(
                "test", "test", None, None, "test",
            )))
            .build()
    }

    /// Runs one of the repository's programs. The sandbox shares this thread, so it must not block.
    pub async fn try_run(&self, program: &str, arguments: &[&str]) -> Output {
        let mut command = build_command(&self.url, self.directory.path(), program);
        command.args(arguments);
        tokio::task::spawn_blocking(move || command.output()).await.unwrap().unwrap()
    }

    pub async fn run(&self, program: &str, arguments: &[&str]) -> String {
        let output = self.try_run(program, arguments).await;
        let [out, error] = [&output.stdout, &output.stderr]
            .map(|bytes| String::from_utf8_lossy(bytes).into_owned());
        assert!(output.status.success(), "{program} {arguments:?}\n{out}{error}");
        out
    }

    /// Copies `tests/stack/main.tf` into the test's directory, and initialises it.
    pub async fn init_terraform(&self) {
        // The modules' sources are relative, so the copy keeps the repository's layout.
        let directory = self.directory.path();
        fs::create_dir_all(directory.join("tests/stack")).unwrap();
        fs::copy(repository("tests/stack/main.tf"), directory.join("tests/stack/main.tf")).unwrap();
        std::os::unix::fs::symlink(repository("infra"), directory.join("infra")).unwrap();
        self.run(".ci/tofu", &["-chdir=tests/stack", "init"]).await;
    }

    pub async fn run_terraform(&self, [subcommand, option]: [&str; 2]) -> Output {
        let zips = format!("-var=zips={}", get_zip_directory());
        self.try_run(".ci/tofu", &["-chdir=tests/stack", subcommand, option, &zips, "-no-color"])
            .await
    }

    pub async fn aws(&self, arguments: &[&str]) -> Value {
        let reply = self.run(".tools/aws/bin/aws", arguments).await;
        if reply.trim().is_empty() { Value::Null } else { serde_json::from_str(&reply).unwrap() }
    }
}

fn build_command(url: &str, directory: &Path, program: &str) -> Command {
    let path =
        format!("{}:{}", repository(".tools/aws/bin").display(), std::env::var("PATH").unwrap());
    let mut command = Command::new(repository(program));
    // With no inherited variables and an empty home, nothing can find real credentials.
    command
        .current_dir(directory)
        .env_clear()
        .env("HOME", directory)
        .env("TMPDIR", directory)
        .envs([
            ("PATH", path.as_str()),
            ("AWS_ENDPOINT_URL", url),
            ("AWS_REGION", REGION),
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
            ("CHECKPOINT_DISABLE", "1"),
        ]);
    command
}

impl Drop for Ministack {
    fn drop(&mut self) {
        // The process group includes the functions' processes.
        let _ =
            Command::new("sh").arg("-c").arg(format!("kill -KILL -{}", self.process.id())).status();
        let _ = self.process.wait();
        if std::thread::panicking() {
            eprintln!(
                "{}",
                fs::read_to_string(self.directory.path().join("log")).unwrap_or_default()
            );
        }
    }
}
