//! What `unix.rs` does, on Windows, which has no signals to pass on.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::windows::fs::OpenOptionsExt;
use std::os::windows::io::{AsHandle, OwnedHandle};
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::Weak;
use std::thread::{JoinHandle, sleep};
use std::time::{Duration, Instant};

use crate::wire::seam::Exit;

const FILE_SHARE_READ: u32 = 1;
const ERROR_SHARING_VIOLATION: i32 = 32;
/// A child of the server may keep its pipes open.
const LAST_BYTES: Duration = Duration::from_secs(2);

pub struct Signals;

impl Signals {
    pub fn hold() -> Self {
        Self
    }
}

pub fn survive_size_limit() {}

/// `npx` is `npx.cmd`, which `Command` would not look for.
pub fn command(program: &OsStr) -> Command {
    Command::new(which::which(program).unwrap_or_else(|_| program.into()))
}

pub fn take_stdio() -> io::Result<[File; 3]> {
    let stdin = io::stdin().as_handle().try_clone_to_owned()?;
    let stdout = io::stdout().as_handle().try_clone_to_owned()?;
    let stderr = io::stderr().as_handle().try_clone_to_owned()?;
    Ok([stdin, stdout, stderr].map(File::from))
}

pub struct Server(Child);

impl Server {
    pub fn start(mut command: Command, _: Signals, _: Weak<File>) -> io::Result<(Self, [File; 3])> {
        let mut child = command.spawn()?;
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(ErrorKind::BrokenPipe.into());
        };
        let pipes: [OwnedHandle; 3] = [stdin.into(), stdout.into(), stderr.into()];
        Ok((Self(child), pipes.map(File::from)))
    }

    pub fn wait(&mut self) -> io::Result<(ExitStatus, bool)> {
        Ok((self.0.wait()?, false))
    }
}

pub fn exit_of(status: ExitStatus) -> Exit {
    Exit { code: status.code(), signal: None }
}

pub fn end_as(status: ExitStatus) -> ! {
    std::process::exit(status.code().unwrap_or(1))
}

#[derive(Clone)]
pub struct Exited;

pub struct Readiness {
    pub has_data: bool,
    pub has_exited: bool,
}

impl Readiness {
    pub const DATA: Self = Self { has_data: true, has_exited: false };
}

impl Exited {
    pub fn new() -> io::Result<(Self, Self)> {
        Ok((Self, Self))
    }

    pub fn wait_to_read(&self, _: &File) -> Readiness {
        Readiness::DATA
    }
}

pub fn waits_out(error: &io::Error, _: &File, _: bool) -> bool {
    error.kind() == ErrorKind::Interrupted
}

pub fn join(pumps: Vec<JoinHandle<()>>) {
    let began = Instant::now();
    while !pumps.iter().all(JoinHandle::is_finished) && began.elapsed() < LAST_BYTES {
        sleep(Duration::from_millis(5));
    }
}

/// Files have the access rights of their folder, and the user's own is private.
pub fn private_folder() -> DirBuilder {
    DirBuilder::new()
}

pub fn private_file(options: &mut OpenOptions) -> &mut OpenOptions {
    options
}

pub fn make_private(_: &File) {}

pub fn open_alone(options: &mut OpenOptions, path: &Path) -> io::Result<Option<File>> {
    match options.share_mode(FILE_SHARE_READ).open(path) {
        Err(error) if error.raw_os_error() == Some(ERROR_SHARING_VIOLATION) => Ok(None),
        opened => opened.map(Some),
    }
}
