//! Commands whose standard output and standard error have no reader, as after `2>&1 | head -1`.

use crate::cli::TestCli;

const FLEET: &str = "
timing: { addon: [1s, 1s], addonLag: 0s }
clusters:
  - { name: blocked, version: '1.34', defaults: managed }
  - { name: behind, version: '1.34', defaults: managed, managed: { coredns: { version: v1.12.1-eksbuild.2 } } }
policies: [{ id: default }, { id: '${blocked}', mode: sometimes }]
";

async fn run_with_closed_pipe(cli: &TestCli, line: &str) -> Option<i32> {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let sandbox = &cli.world.sandbox;
    let mut command = cli.build_command(&format!("{line} --stack {}", sandbox.output("StackName")));
    command.stdout(writer.try_clone().unwrap()).stderr(writer);
    let status = tokio::task::spawn_blocking(move || command.status());
    sandbox.run_accelerated(status).await.unwrap().unwrap().unwrap().code()
}

#[tokio::test]
async fn a_closed_pipe_does_not_change_the_exit_code() {
    let cli = TestCli::new(FLEET).await;
    cli.write("invalid.yaml", "mode: sometimes");
    cli.write("conflict.yaml", "{id: default, wave: 1}");
    for (line, expected) in [
        ("sync --cluster blocked", 3),
        ("sync --cluster blocked -o json", 3),
        ("plan --all", 3),
        ("policy explain --cluster blocked -o json", 3),
        ("policy diff conflict.yaml", 3),
        ("policy validate invalid.yaml -o json", 2),
        ("policy export", 1),
        ("status -o csv", 0),
        ("audit", 0),
        ("audit -o csv", 0),
        ("report --out /dev/stdout", 0),
        ("--help", 0),
    ] {
        assert_eq!(run_with_closed_pipe(&cli, line).await, Some(expected), "{line}");
    }
}

#[tokio::test]
async fn a_closed_pipe_does_not_stop_a_sync() {
    let cli = TestCli::new(FLEET).await;
    assert_eq!(run_with_closed_pipe(&cli, "sync --cluster behind").await, Some(0));
    let addons = cli.world.sandbox.addons(cli.world.arn("behind").unwrap()).await;
    assert_ne!(addons.unwrap()["coredns"]["addonVersion"], "v1.12.1-eksbuild.2");
}
