//! Stands in for a stdio server: a thread for each of its three streams.

use std::ffi::OsString;
use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};
use std::process::{ExitCode, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use super::os::{self, Exited, Signals};
use super::queue::{Piece, Queue, Stream, Tap};
use super::scribe::Scribe;
use crate::native::cli::failure::{Exit, Failure};

const CHUNK_BYTES: usize = 64 << 10;
/// What a pipe can hold. More than that after the server's end comes from another process.
const LEFT_IN_PIPE: usize = 1 << 20;

pub fn relay(command: &[OsString], signals: Signals, scribe: Scribe) -> Result<ExitCode, Failure> {
    match run(command, signals, &scribe.queue) {
        Ok(status) => {
            scribe.finish();
            os::end_as(status)
        }
        Err(error) => {
            let name = command[0].display();
            let message = match error.kind() {
                ErrorKind::NotFound => {
                    let path = std::env::var_os("PATH").unwrap_or_default();
                    format!("{name} or its interpreter was not found. PATH is {}", path.display())
                }
                _ => format!("{name} could not be started: {error}"),
            };
            scribe.queue.send(Piece::Exited { description: message.clone(), was_stopped: false });
            scribe.finish();
            Err(Failure {
                exit: Exit::Unreachable,
                message: format!("mcp-loupe record: {message}"),
            })
        }
    }
}

fn run(
    command: &[OsString],
    signals: Signals,
    queue: &Arc<Queue>,
) -> io::Result<std::process::ExitStatus> {
    let [host_in, host_out, host_err] = os::take_stdio()?;
    let host_out = Arc::new(host_out);
    let (exited, running) = Exited::new()?;
    let mut program = os::command(&command[0]);
    program.args(&command[1..]).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let (mut server, [stdin, stdout, stderr]) =
        os::Server::start(program, signals, Arc::downgrade(&host_out))?;

    let has_host_closed = Arc::new(AtomicBool::new(false));
    let (shared, closed) = (queue.clone(), has_host_closed.clone());
    thread::Builder::new().spawn(move || {
        if pump(&host_in, &stdin, Stream::Stdin, &shared, None) {
            closed.store(true, Ordering::SeqCst);
            shared.send(Piece::StdinClosed);
        }
    })?;
    let outputs =
        [(stdout, host_out, Stream::Stdout), (stderr, Arc::new(host_err), Stream::Stderr)];
    let mut pumps = Vec::new();
    for (from, to, stream) in outputs {
        let (queue, exited) = (queue.clone(), exited.clone());
        let work = move || _ = pump(&from, &to, stream, &queue, Some(&exited));
        pumps.push(thread::Builder::new().spawn(work)?);
    }

    let (status, was_signalled) = server.wait()?;
    let was_stopped = was_signalled || has_host_closed.load(Ordering::SeqCst);
    #[cfg_attr(windows, expect(clippy::drop_non_drop, reason = "Only on Unix is it a pipe"))]
    drop(running);
    os::join(pumps);
    queue.send(Piece::Exited { description: os::exit_of(status).to_string(), was_stopped });
    Ok(status)
}

/// Copies until either end closes, and the caller then closes the other. True if it was `from`.
fn pump(
    mut from: &File,
    to: &File,
    stream: Stream,
    queue: &Queue,
    exited: Option<&Exited>,
) -> bool {
    let (mut buffer, mut tap, mut since_exit) = (vec![0; CHUNK_BYTES], Tap::new(stream), 0);
    let has_ended = loop {
        let readiness = exited.map(|exited| exited.wait_to_read(from));
        let os::Readiness { has_data, has_exited } = readiness.unwrap_or(os::Readiness::DATA);
        if !has_data || since_exit > LEFT_IN_PIPE {
            break true;
        }
        let bytes = match from.read(&mut buffer) {
            Ok(length @ 1..) => &buffer[..length],
            Err(error) if os::waits_out(&error, from, false) => continue,
            _ => break true,
        };
        since_exit += if has_exited { bytes.len() } else { 0 };
        tap.copy(queue, bytes);
        if !write_all(to, bytes) {
            break false;
        }
    };
    tap.end(queue);
    has_ended
}

fn write_all(mut to: &File, mut bytes: &[u8]) -> bool {
    while !bytes.is_empty() {
        match to.write(bytes) {
            Ok(length @ 1..) => bytes = &bytes[length..],
            Err(error) if os::waits_out(&error, to, true) => {}
            _ => return false,
        }
    }
    true
}
