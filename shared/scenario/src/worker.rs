//! One instance of a function, as Lambda would keep it warm.

use std::time::{Duration, Instant};

use addonkeeper_engine::{Engine, Settings, handlers};
use addonkeeper_sandbox::{Bootstrap, Clock, Function, Session};
use aws_smithy_async::rt::sleep::AsyncSleep;
use serde_json::Value;

use crate::{Error, InvocationStats, OnReply, World};

pub(crate) struct Worker {
    pub function: Function,
    session: Session,
    runtime: Runtime,
    /// Measures the function timeout, if the handler runs on virtual time.
    clock: Option<Clock>,
    on_reply: Option<OnReply>,
    /// Set until the first invocation.
    started: Option<Instant>,
}

enum Runtime {
    Handlers(Box<Engine>),
    Program(Box<Bootstrap>),
}

impl Worker {
    pub async fn start(world: &World, function: Function) -> Result<Self, Error> {
        let mut session = world.sandbox.function(function)?;
        if let Some(timeout) = world.scenario.function_timeout {
            session.timeout = timeout.unsigned_abs();
        }
        let started = Some(Instant::now());
        let runtime = match &world.options.programs {
            Some(command) => {
                Runtime::Program(Bootstrap::start(&session, command(function)).await?.into())
            }
            None => {
                let environment = world.build_environment(&session);
                Runtime::Handlers(Engine::for_stack(environment, load_settings(&session)?).into())
            }
        };
        let clock = world.options.is_deterministic().then(|| world.sandbox.clock().clone());
        Ok(Self {
            function,
            session,
            runtime,
            clock,
            on_reply: world.options.on_reply.clone(),
            started,
        })
    }

    /// The reply, or the cause of the failure. A kill or a timeout drops the handler wherever it
    /// is.
    pub async fn invoke(&mut self, payload: &Value) -> Result<Value, String> {
        let is_cold = self.started.is_some();
        let started = self.started.take().unwrap_or_else(Instant::now);
        let reply = async {
            let result = match (&mut self.runtime, self.function) {
                (Runtime::Program(program), function) => {
                    let reply = program.invoke(payload).await;
                    if let Some((on_reply, process_id)) =
                        self.on_reply.as_ref().zip(program.process_id())
                    {
                        on_reply(InvocationStats {
                            function,
                            process_id,
                            is_cold,
                            duration: started.elapsed(),
                        });
                    }
                    return reply;
                }
                (Runtime::Handlers(engine), Function::Intake) => {
                    Box::pin(handlers::intake(engine, payload.clone())).await
                }
                (Runtime::Handlers(engine), Function::Sweep) => {
                    Box::pin(handlers::sweep(engine, payload.clone())).await
                }
                (Runtime::Handlers(engine), Function::Reconcile) => {
                    Box::pin(handlers::reconcile(engine, payload.clone())).await
                }
            };
            result.map_err(|error| error.to_string())
        };
        let timeout = self.session.timeout;
        tokio::select! {
            biased;
            () = self.session.killed() => Err("killed".into()),
            () = wait_for_timeout(self.clock.as_ref(), timeout) => Err(format!("timed out after {timeout:?}")),
            reply = reply => reply,
        }
    }
}

/// Never completes without a `clock`.
async fn wait_for_timeout(clock: Option<&Clock>, timeout: Duration) {
    match clock {
        Some(clock) => clock.sleep(timeout).await,
        None => std::future::pending().await,
    }
}

pub(crate) fn load_settings(function: &Session) -> Result<Settings, Error> {
    Settings::from_environment(|name: &str| function.variables.get(name).cloned())
        .map_err(Error::engine)
}
