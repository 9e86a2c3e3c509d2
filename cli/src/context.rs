//! The global options, and the construction of an engine from them.

use std::{
    fs::DirBuilder,
    path::{Path, PathBuf},
};

use addonkeeper_core::arn::ClusterArn;
use addonkeeper_engine::{
    AwsErrorKind, Engine, Error, Settings, find_active_cluster, resolve_cluster_arn,
    store::{Store, open_local_store},
};
use anyhow::{Result, anyhow};
use aws_config::{BehaviorVersion, Region, SdkConfig, meta::region::RegionProviderChain};
use aws_credential_types::provider::ProvideCredentials;
use clap::{Args, ValueEnum};

use crate::exit::bad_input;

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
pub struct Context {
    /// The name of the deployed stack
    #[arg(
        long,
        global = true,
        env = "ADDONKEEPER_STACK",
        value_name = "NAME",
        hide_env_values = true
    )]
    pub stack: Option<String>,
    /// Use the state and audit records in this directory, and no stack. `sync` and `demo` write them
    #[arg(long, global = true, value_name = "DIR")]
    pub state_dir: Option<PathBuf>,
    /// The AWS region of the stack, and of clusters given by name
    #[arg(long, global = true)]
    region: Option<String>,
    /// The AWS profile to use
    #[arg(long, global = true)]
    profile: Option<String>,
    /// The output format. Only `audit` and `status` support CSV
    #[arg(long, short, global = true, value_enum, default_value_t = Output::Table)]
    pub output: Output,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Output {
    #[value(alias = "text")]
    Table,
    Json,
    Csv,
}

/// The path of the store's database file in `directory`.
pub fn get_store_path(directory: &Path) -> PathBuf {
    directory.join("addonkeeper.db")
}

/// Creates `directory` and its store with owner-only permissions, since state can contain
/// configuration values.
pub fn create_state_directory(directory: &Path) -> Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder
        .recursive(true)
        .create(directory)
        .map_err(|error| bad_input(format!("cannot create {}: {error}", directory.display())))?;
    let mut file = std::fs::OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut file, 0o600);
    file.append(true)
        .create(true)
        .open(get_store_path(directory))
        .map(drop)
        .map_err(|error| bad_input(format!("cannot write in {}: {error}", directory.display())))
}

async fn open_store(directory: Option<&Path>) -> Result<Store> {
    Ok(open_local_store(addonkeeper_embedded::client(directory.map(get_store_path).as_deref())?)
        .await?)
}

impl Context {
    /// `--state-dir` takes precedence over the stack name, which may come from the environment.
    pub fn stack_name(&self) -> Option<&str> {
        self.stack.as_deref().filter(|name| self.state_dir.is_none() && !name.is_empty())
    }

    /// Whether to print JSON. Fails for `--output csv`.
    pub fn wants_json(&self) -> Result<bool> {
        match self.output {
            Output::Csv => {
                Err(bad_input("this command has no CSV: use --output table or --output json"))
            }
            output => Ok(output == Output::Json),
        }
    }

    /// If `cluster` is an ARN, its region is the fallback region.
    pub async fn load_aws_config(&self, cluster: Option<&str>) -> Result<SdkConfig> {
        let mut loader = aws_config::defaults(BehaviorVersion::latest());
        let mut default_region = aws_config::default_provider::region::Builder::default();
        if let Some(profile) = &self.profile {
            (loader, default_region) =
                (loader.profile_name(profile), default_region.profile_name(profile));
        }
        let arn_region = cluster
            .and_then(|text| text.trim().parse::<ClusterArn>().ok())
            .map(|arn| Region::new(arn.region().to_owned()));
        let region = RegionProviderChain::first_try(self.region.clone().map(Region::new))
            .or_else(default_region.build())
            .or_else(arn_region);
        let config = loader.region(region).load().await;
        if let Some(provider) = config.credentials_provider()
            && let Err(error) = provider.provide_credentials().await
        {
            let cause = anyhow!(error).root_cause().to_string();
            // The lines after the first list each provider that was tried.
            let cause = cause.lines().next().unwrap_or_default().trim_end_matches(". Attempted:");
            return Err(anyhow!(
                "no usable AWS credentials ({cause}): set AWS_PROFILE or AWS_ACCESS_KEY_ID, or run `aws login` or `aws sso login`"
            ));
        }
        if config.region().is_none() {
            return Err(bad_input("no AWS region is set: pass --region or set AWS_REGION"));
        }
        Ok(config)
    }

    async fn new_cli_with_stack(&self, config: &SdkConfig, name: &str) -> Result<Engine> {
        let response = aws_sdk_cloudformation::Client::new(config)
            .describe_stacks()
            .stack_name(name)
            .send()
            .await;
        let response =
            response.map_err(Error::aws("DescribeStacks")).map_err(|error| {
                match error.get_aws_kind() {
                    Some(AwsErrorKind::Invalid) => bad_input(format!(
                        "there is no stack {name} in {}",
                        config.region().map_or("", AsRef::as_ref)
                    )),
                    _ => error.into(),
                }
            })?;
        let outputs = || response.stacks().iter().flat_map(|stack| stack.outputs());
        let settings = Settings::from_outputs(|key| {
            outputs().find(|output| output.output_key() == Some(key))?.output_value.clone()
        });
        Ok(Engine::new_cli_with_stack(config, settings?))
    }

    /// For a command that requires a stack.
    pub async fn create_stack_engine(&self) -> Result<Engine> {
        let name = self.stack_name().ok_or_else(|| {
            bad_input(match self.state_dir {
                Some(_) => "this needs a stack, and cannot work on --state-dir",
                None => "this needs a stack: pass --stack or set ADDONKEEPER_STACK",
            })
        })?;
        self.new_cli_with_stack(&self.load_aws_config(None).await?, name).await
    }

    /// For a command that reads the store of a stack, or of an earlier `sync` or `demo`. With
    /// `--state-dir` it needs no AWS credentials.
    pub async fn create_store_engine(&self) -> Result<Engine> {
        match (&self.state_dir, self.stack_name()) {
            (Some(directory), _) => {
                let empty_config =
                    SdkConfig::builder().behavior_version(BehaviorVersion::latest()).build();
                Ok(Engine::standalone(&empty_config, self.open_existing_store(directory).await?))
            }
            (None, Some(_)) => self.create_stack_engine().await,
            (None, None) => Err(bad_input(
                "pass --stack, or --state-dir with a directory that `sync` or `demo` wrote",
            )),
        }
    }

    async fn open_existing_store(&self, directory: &Path) -> Result<Store> {
        if !get_store_path(directory).is_file() {
            return Err(bad_input(format!(
                "{} contains no store: `sync` and `demo` write one when given --state-dir",
                directory.display()
            )));
        }
        open_store(Some(directory)).await
    }

    /// For a command that reads clusters and makes no writes.
    pub async fn create_read_only_engine(&self, cluster: Option<&str>) -> Result<Engine> {
        let config = self.load_aws_config(cluster).await?;
        match self.stack_name() {
            Some(name) => self.new_cli_with_stack(&config, name).await,
            None => Ok(Engine::standalone(
                &config,
                open_store(
                    self.state_dir
                        .as_deref()
                        .filter(|directory| get_store_path(directory).is_file()),
                )
                .await?,
            )),
        }
    }

    /// For a command on one cluster. Without `--stack` or `--state-dir`, the cluster has a default
    /// state directory, so that an interrupted run resumes and its audit records persist. The
    /// directory is created only if `is_writable`.
    pub async fn create_cluster_engine(
        &self,
        cluster: &str,
        is_writable: bool,
    ) -> Result<(Engine, ClusterArn)> {
        let config = self.load_aws_config(Some(cluster)).await?;
        let mut engine = match self.stack_name() {
            Some(name) => self.new_cli_with_stack(&config, name).await?,
            None => Engine::standalone(&config, open_store(None).await?),
        };
        let arn = resolve_cluster_arn(&engine, cluster).await?;
        if self.stack_name().is_some() {
            return Ok((engine, arn));
        }
        let directory = self.state_dir.clone().or_else(|| get_default_state_directory(&arn));
        let directory = if is_writable {
            find_active_cluster(&engine, &arn).await?;
            let directory = directory.ok_or_else(|| {
                bad_input(
                    "there is no home directory for the default state directory: pass --state-dir",
                )
            })?;
            create_state_directory(&directory)?;
            Some(directory)
        } else {
            directory.filter(|directory| get_store_path(directory).is_file())
        };
        if directory.is_some() {
            engine.store = open_store(directory.as_deref()).await?;
        }
        Ok((engine, arn))
    }
}

pub fn get_default_state_directory(cluster: &ClusterArn) -> Option<PathBuf> {
    let state =
        std::env::var_os("XDG_STATE_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
    let state = state.or_else(|| Some(std::env::home_dir()?.join(".local/state")))?;
    Some(
        state
            .join("addonkeeper")
            .join(cluster.account())
            .join(cluster.region())
            .join(cluster.name()),
    )
}
