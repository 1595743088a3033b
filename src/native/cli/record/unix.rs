//! Signals, descriptors and permissions on Unix.

use std::ffi::OsStr;
use std::fs::{DirBuilder, File, OpenOptions, Permissions, TryLockError};
use std::io::{self, ErrorKind, PipeReader, PipeWriter, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt};
use std::os::unix::process::{CommandExt, ExitStatusExt, parent_id};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread::{self, JoinHandle, sleep};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{self, SigHandler, SigSet, SigmaskHow, Signal, kill};
use nix::unistd::{Pid, dup2_stdin, dup2_stdout};

use crate::wire::seam::Exit;

const STOPPING: [Signal; 4] = [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM];
const OTHERS: [Signal; 3] = [Signal::SIGUSR1, Signal::SIGUSR2, Signal::SIGALRM];
const GRACE: Duration = Duration::from_secs(2);

/// SIGKILL cannot be passed on. This shell sends its own when the recorder's end closes its stdin.
const KEEPER: &str = r#"read -r server || exit; read -r _; kill -s KILL -- "$server""#;

pub struct Signals {
    passed_on: SigSet,
    inherited_mask: SigSet,
}

impl Signals {
    /// Must come before any thread, so that all of them leave these signals to one.
    pub fn hold() -> Self {
        let passed_on = SigSet::from_iter(STOPPING.into_iter().chain(OTHERS));
        let inherited_mask = passed_on.thread_swap_mask(SigmaskHow::SIG_BLOCK);
        survive_size_limit();
        Self { passed_on, inherited_mask: inherited_mask.unwrap_or(SigSet::empty()) }
    }
}

/// A write past `ulimit -f` then fails, and does not end the process.
pub fn survive_size_limit() {
    _ = SigSet::from(Signal::SIGXFSZ).thread_block();
}

pub fn command(program: &OsStr) -> Command {
    Command::new(program)
}

/// Dropping the first or second closes that stream for the host. Stderr stays open for a warning.
pub fn take_stdio() -> io::Result<[File; 3]> {
    let stdin = io::stdin().as_fd().try_clone_to_owned()?;
    let stdout = io::stdout().as_fd().try_clone_to_owned()?;
    let stderr = io::stderr().as_fd().try_clone_to_owned()?;
    let nothing = OpenOptions::new().read(true).write(true).open("/dev/null")?;
    dup2_stdin(&nothing)?;
    dup2_stdout(&nothing)?;
    Ok([stdin, stdout, stderr].map(File::from))
}

pub struct Server {
    child: Child,
    keeper: Option<Child>,
    process: Arc<Process>,
}

struct Process {
    id: Pid,
    /// Its group if it has one of its own, and otherwise itself.
    whole: Pid,
    was_stopped: AtomicBool,
    has_exited: AtomicBool,
}

impl Server {
    /// Gives its stdin, stdout and stderr too.
    pub fn start(
        mut command: Command,
        signals: Signals,
        to_host: Weak<File>,
    ) -> io::Result<(Self, [File; 3])> {
        // Apart from ours, a signal to our group reaches it once. But it could not use a terminal.
        let has_own_group = File::open("/dev/tty").is_err();
        if has_own_group {
            command.process_group(0);
        }
        let mask = signals.inherited_mask;
        // SAFETY: setting the signal mask is allowed between fork and exec.
        unsafe { command.pre_exec(move || Ok(mask.thread_set_mask()?)) };
        let (mut keeper, host) = (keeper().ok(), parent_id());
        let mut child = command.spawn()?;
        let id = Pid::from_raw(child.id().cast_signed());
        let whole = if has_own_group { Pid::from_raw(-id.as_raw()) } else { id };
        if let Some(keeper) = keeper.as_mut().and_then(|it| it.stdin.as_mut()) {
            _ = keeper.write_all(format!("{whole}\n").as_bytes());
        }
        let pipes = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(ErrorKind::BrokenPipe.into());
        };
        let process =
            Arc::new(Process { id, whole, was_stopped: false.into(), has_exited: false.into() });
        let (signalled, watched) = (process.clone(), process.clone());
        thread::Builder::new().spawn(move || signalled.pass_on(signals.passed_on))?;
        thread::Builder::new().spawn(move || watched.stop_if_orphaned(host, &to_host))?;
        let pipes: [OwnedFd; 3] = [stdin.into(), stdout.into(), stderr.into()];
        Ok((Self { child, keeper, process }, pipes.map(File::from)))
    }

    /// Also tells whether it had been asked to stop.
    pub fn wait(&mut self) -> io::Result<(ExitStatus, bool)> {
        let (status, process) = (self.child.wait()?, &self.process);
        process.has_exited.store(true, Ordering::SeqCst);
        let was_stopped = process.was_stopped.load(Ordering::SeqCst);
        // The signal may have been for our whole group, where its children would have been.
        if was_stopped && process.whole != process.id {
            _ = kill(process.whole, Signal::SIGTERM);
        }
        if let Some(keeper) = &mut self.keeper {
            _ = keeper.kill().and_then(|()| keeper.wait());
        }
        Ok((status, was_stopped))
    }
}

impl Process {
    fn pass_on(&self, signals: SigSet) {
        while let Ok(signal) = signals.wait() {
            let stops = STOPPING.contains(&signal);
            if !self.has_exited.load(Ordering::SeqCst) {
                self.was_stopped.fetch_or(stops, Ordering::SeqCst);
                _ = kill(self.id, signal);
            } else if stops {
                // The last bytes are still on their way, to a host that may not be reading.
                sleep(GRACE);
                die_of(signal);
            }
        }
    }

    /// A host that was killed cannot stop a server that ignores the end of its stdin.
    fn stop_if_orphaned(&self, host: u32, to_host: &Weak<File>) {
        let is_unread = |file: Arc<File>| {
            let mut polled = [PollFd::new(file.as_fd(), PollFlags::POLLOUT)];
            _ = poll(&mut polled, PollTimeout::ZERO);
            polled[0]
                .revents()
                .is_some_and(|it| it.intersects(PollFlags::POLLERR | PollFlags::POLLHUP))
        };
        while parent_id() == host || !to_host.upgrade().is_none_or(is_unread) {
            sleep(GRACE / 2);
        }
        for signal in [Signal::SIGTERM, Signal::SIGKILL] {
            sleep(GRACE);
            if !self.has_exited.load(Ordering::SeqCst) {
                self.was_stopped.store(true, Ordering::SeqCst);
                _ = kill(self.whole, signal);
            }
        }
    }
}

fn keeper() -> io::Result<Child> {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", KEEPER, "mcp-loupe-keeper"]).env_clear().process_group(0);
    shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()
}

pub fn exit_of(status: ExitStatus) -> Exit {
    Exit { code: status.code(), signal: status.signal() }
}

pub fn end_as(status: ExitStatus) -> ! {
    if let Some(signal) = status.signal().and_then(|number| Signal::try_from(number).ok()) {
        die_of(signal);
    }
    std::process::exit(status.code().unwrap_or(128 + status.signal().unwrap_or(0)))
}

fn die_of(signal: Signal) {
    // Our core would take the place of the server's.
    _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    // SAFETY: the default action runs none of our code.
    _ = unsafe { signal::signal(signal, SigHandler::SigDfl) };
    _ = SigSet::from(signal).thread_unblock();
    _ = signal::raise(signal);
}

/// Tells a reader that the server has exited, since a child of it may keep its pipes open.
#[derive(Clone)]
pub struct Exited(Arc<PipeReader>);

pub struct Readiness {
    pub has_data: bool,
    pub has_exited: bool,
}

impl Readiness {
    pub const DATA: Self = Self { has_data: true, has_exited: false };
}

impl Exited {
    /// Drop the second when it has.
    pub fn new() -> io::Result<(Self, PipeWriter)> {
        io::pipe().map(|(reader, writer)| (Self(Arc::new(reader)), writer))
    }

    pub fn wait_to_read(&self, pipe: &File) -> Readiness {
        // In this order, so that the pipe is looked at after the exit was seen.
        let mut polled =
            [self.0.as_fd(), pipe.as_fd()].map(|it| PollFd::new(it, PollFlags::POLLIN));
        if poll(&mut polled, PollTimeout::NONE).is_err() {
            return Readiness::DATA;
        }
        let [has_exited, has_data] = polled.map(|it| it.any() != Some(false));
        Readiness { has_data, has_exited }
    }
}

/// Whether to try again. A host may hand over descriptors that do not block.
pub fn waits_out(error: &io::Error, file: &File, is_writing: bool) -> bool {
    if error.kind() == ErrorKind::WouldBlock {
        let wanted = if is_writing { PollFlags::POLLOUT } else { PollFlags::POLLIN };
        _ = poll(&mut [PollFd::new(file.as_fd(), wanted)], PollTimeout::NONE);
    }
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)
}

pub fn join(pumps: Vec<JoinHandle<()>>) {
    pumps.into_iter().for_each(|pump| _ = pump.join());
}

pub fn private_folder() -> DirBuilder {
    let mut builder = DirBuilder::new();
    builder.mode(0o700);
    builder
}

pub fn private_file(options: &mut OpenOptions) -> &mut OpenOptions {
    options.mode(0o600)
}

/// Not every file system has modes.
pub fn make_private(file: &File) {
    _ = file.set_permissions(Permissions::from_mode(0o600));
}

/// `None` while another recorder has the file.
pub fn open_alone(options: &mut OpenOptions, path: &Path) -> io::Result<Option<File>> {
    let file = private_file(options).open(path)?;
    if !file.metadata()?.is_file() {
        return Ok(Some(file));
    }
    Ok(match file.try_lock() {
        Ok(()) => Some(file),
        Err(TryLockError::WouldBlock) => None,
        // Without locks, only an empty file is known to be free.
        Err(TryLockError::Error(_)) => (file.metadata()?.len() == 0).then_some(file),
    })
}
