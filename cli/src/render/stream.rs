//! Output streams whose reader may exit early, as `head` does.

use std::io::{ErrorKind, Result, Write};

/// Discards output once the pipe is closed, so that a command's work and exit code are unaffected.
pub struct IgnoreBrokenPipe<W>(pub W);

fn ignore_broken_pipe(result: Result<()>) -> Result<()> {
    match result {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}

impl<W: Write> Write for IgnoreBrokenPipe<W> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize> {
        ignore_broken_pipe(self.0.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> Result<()> {
        ignore_broken_pipe(self.0.flush())
    }
}

/// Standard output, unfiltered.
pub fn stdout() -> impl Write {
    IgnoreBrokenPipe(std::io::stdout().lock())
}

/// Standard error. Styles are stripped unless it is a terminal.
pub fn stderr() -> impl Write {
    IgnoreBrokenPipe(anstream::stderr())
}
