//! Copied into the mutated crate. `MUTANT` turns one mutant on. `MUTATION_TRACE` names a file that
//! gets the id of each mutant that is reached.

use std::{
    collections::BTreeSet,
    env,
    fs::File,
    io::Write,
    sync::{LazyLock, Mutex},
};

static ACTIVE: LazyLock<Option<usize>> = LazyLock::new(|| env::var("MUTANT").ok()?.parse().ok());
static TRACE: LazyLock<Option<File>> =
    LazyLock::new(|| File::options().append(true).open(env::var("MUTATION_TRACE").ok()?).ok());
static REACHED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());

pub fn is_on(id: usize) -> bool {
    if let Some(mut file) = TRACE.as_ref()
        && REACHED.lock().unwrap().insert(id)
    {
        file.write_all(format!("{id}\n").as_bytes()).unwrap();
    }
    *ACTIVE == Some(id)
}

pub fn force(id: usize, value: bool, forced: bool) -> bool {
    if value != forced && is_on(id) { forced } else { value }
}
