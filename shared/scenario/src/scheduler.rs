//! Polls concurrent invocations on the caller's thread, in an order that a seed determines.

use std::{
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::{Context, Poll, Wake, Waker},
};

use fastrand::Rng;
use tokio::sync::Notify;

pub(crate) struct Scheduler<T> {
    tasks: Vec<Task<T>>,
    rng: Rng,
    wakeup: Arc<Notify>,
}

struct Task<T> {
    future: Pin<Box<dyn Future<Output = T> + Send>>,
    waker: Arc<TaskWaker>,
}

struct TaskWaker {
    is_runnable: AtomicBool,
    wakeup: Arc<Notify>,
}

impl Wake for TaskWaker {
    fn wake(self: Arc<Self>) {
        self.is_runnable.store(true, Ordering::SeqCst);
        self.wakeup.notify_one();
    }
}

pub(crate) enum Progress<T> {
    Finished(T),
    Polled,
    /// No task is runnable. In process, only a timer can then wake one.
    Blocked,
}

impl<T> Scheduler<T> {
    pub fn new(rng: Rng) -> Self {
        Self { tasks: Vec::new(), rng, wakeup: Arc::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }

    pub fn spawn(&mut self, future: impl Future<Output = T> + Send + 'static) {
        let waker = TaskWaker { is_runnable: true.into(), wakeup: self.wakeup.clone() };
        self.tasks.push(Task { future: Box::pin(future), waker: waker.into() });
    }

    /// Polls one runnable task, chosen at random.
    pub async fn poll_next_task(&mut self) -> Progress<T> {
        let is_runnable =
            |index: &usize| self.tasks[*index].waker.is_runnable.load(Ordering::SeqCst);
        let runnable: Vec<_> = (0..self.tasks.len()).filter(is_runnable).collect();
        let Some(index) = self.rng.choice(runnable) else { return Progress::Blocked };
        let task = &mut self.tasks[index];
        task.waker.is_runnable.store(false, Ordering::SeqCst);
        let waker = Waker::from(task.waker.clone());
        let poll = task.future.as_mut().poll(&mut Context::from_waker(&waker));
        drain_run_queue().await;
        match poll {
            Poll::Pending => Progress::Polled,
            Poll::Ready(output) => {
                self.tasks.remove(index);
                Progress::Finished(output)
            }
        }
    }

    /// Completes when a task may have become runnable.
    pub fn wait_for_wakeup(&self) -> tokio::sync::futures::Notified<'_> {
        self.wakeup.notified()
    }
}

/// Runs the Tokio tasks that are ready: in-process requests, and the worker that `kube::Client`
/// spawns. A current-thread runtime's queue is FIFO, so they all precede a task spawned now.
pub(crate) async fn drain_run_queue() {
    // An empty task fails only when the runtime shuts down.
    let _ = tokio::spawn(async {}).await;
}
