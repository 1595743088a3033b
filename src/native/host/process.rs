//! One stdio server: finding it, feeding it, draining it and stopping it.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::process::{ChildStderr, ChildStdin, Command};
use tokio::sync::{Notify, mpsc, oneshot, watch};
use tokio::task::spawn_local;
use tokio::time::{sleep, timeout};

use super::group::{Group, Pipes};
use super::{CHUNK_BYTES, Outlet, runtime};
use crate::native::paths::from_home;
use crate::secrets::Secrets;
use crate::wire::limits::MESSAGE_BYTES;
use crate::wire::seam::{Ending, Event, Launch, RouteCause, RouteError};

/// The most that may wait for a process to read it: the longest message and a little more.
const STDIN_BYTES: usize = MESSAGE_BYTES + (1 << 20);
/// The most stderr that may wait for the engine. Beyond it the oldest is dropped.
const STDERR_BYTES: usize = 4 << 20;
/// How long a process has to leave by itself once its stdin is closed.
const GRACE: Duration = Duration::from_millis(500);
/// After an exit, how long a pipe may be silent, and how much it may still deliver. A descendant
/// that left the group could otherwise hold it open for ever.
const LAST_WORDS: (Duration, usize) = (Duration::from_millis(200), 2 << 20);

/// Dropping it stops the process.
pub(super) struct Handle {
    stdin: mpsc::UnboundedSender<Vec<u8>>,
    unread: Rc<Cell<usize>>,
    stop: Option<oneshot::Sender<RouteError>>,
}

impl Handle {
    pub fn write(&mut self, bytes: Vec<u8>) {
        self.unread.set(self.unread.get().saturating_add(bytes.len()));
        if self.unread.get() <= STDIN_BYTES {
            let _ = self.stdin.send(bytes);
        } else if let Some(stop) = self.stop.take() {
            let message = format!(
                "The server left more than {} MiB of its stdin unread, so it was stopped.",
                MESSAGE_BYTES >> 20
            );
            let _ = stop.send(RouteError::new(RouteCause::StdinFull, message));
        }
    }
}

pub(super) fn start(launch: &Launch, outlet: Outlet) -> Result<Handle, RouteError> {
    let (group, pipes) = spawn(launch)?;
    let Pipes { stdin, stdout, stderr } = pipes;
    let (writes, queue) = mpsc::unbounded_channel();
    let (stop, stopped) = oneshot::channel();
    let unread = Rc::new(Cell::new(0));
    let feeding = feed(stdin, queue, unread.clone());
    let (exited, ending) = watch::channel(None);
    spawn_local(supervise(group, feeding, stopped, exited, runtime::hold_exit()));
    spawn_local(async move {
        let (stdout, stderr) = (Pipe::new(stdout, &ending), Pipe::new(stderr, &ending));
        tokio::join!(forward_stdout(stdout, &outlet), forward_stderr(stderr, &outlet));
        outlet.end(ending_of(&mut ending.clone()).await).await;
    });
    Ok(Handle { stdin: writes, unread, stop: Some(stop) })
}

/// Loupe's own, which no server has any use for.
const OWN_SECRETS: [&str; 3] =
    ["LOUPE_CLIENT_SECRET", "LOUPE_IDP_CLIENT_SECRET", "LOUPE_MODEL_KEY"];

/// A command inherits the environment, which is where a pipeline keeps its secrets.
pub fn inherited_credentials() -> Vec<(String, String)> {
    let variables = std::env::vars_os()
        .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    variables
        .filter(|(name, value)| {
            !OWN_SECRETS.contains(&name.as_str()) && Secrets::is_inherited_credential(name, value)
        })
        .collect()
}

/// All that the official TypeScript and Python clients pass on to a server.
const CLEAN_ENV: &str = if cfg!(windows) {
    "APPDATA COMSPEC HOMEDRIVE HOMEPATH LOCALAPPDATA PATH PATHEXT PROCESSOR_ARCHITECTURE \
     PROGRAMDATA PROGRAMFILES PROGRAMFILES(X86) PROGRAMW6432 SYSTEMDRIVE SYSTEMROOT TEMP USERNAME \
     USERPROFILE WINDIR"
} else {
    "HOME LOGNAME PATH SHELL TERM USER"
};

fn clean_env() -> impl Iterator<Item = (&'static str, OsString)> {
    let set = CLEAN_ENV.split(' ').filter_map(|name| Some((name, std::env::var_os(name)?)));
    // They too leave out a function that a shell has exported.
    set.filter(|(_, value)| !value.as_encoded_bytes().starts_with(b"()"))
}

fn spawn(launch: &Launch) -> Result<(Group, Pipes), RouteError> {
    let failed = |message: String| RouteError::new(RouteCause::StartFailed, message);
    let Some((name, arguments)) = launch.argv.split_first() else {
        return Err(failed("The command is empty.".into()));
    };
    let folder = launch.cwd.as_deref().filter(|cwd| !cwd.is_empty()).unwrap_or(".");
    let Some(cwd) = std::path::absolute(from_home(folder)).ok().filter(|cwd| cwd.is_dir()) else {
        return Err(failed(format!("The working folder {folder} does not exist.")));
    };
    let mut command = Command::new(locate(name, launch, &cwd)?);
    if launch.clean_env {
        command.env_clear().envs(clean_env());
    }
    for name in OWN_SECRETS {
        command.env_remove(name);
    }
    command.args(arguments).envs(launch.env.iter().cloned()).current_dir(cwd);
    Group::start(command).map_err(|error| {
        failed(match error.kind() {
            std::io::ErrorKind::NotFound => {
                format!("{name} could not be started: the interpreter that it names is missing.")
            }
            _ => format!("{name} could not be started: {error}."),
        })
    })
}

/// Searches the PATH that the process will have; on Windows, with each ending in PATHEXT.
fn locate(name: &str, launch: &Launch, cwd: &Path) -> Result<PathBuf, RouteError> {
    let is_path = |key: &str| key == "PATH" || cfg!(windows) && key.eq_ignore_ascii_case("PATH");
    let given = launch.env.iter().rfind(|(key, _)| is_path(key)).map(|(_, value)| value.into());
    let path: OsString = given.or_else(|| std::env::var_os("PATH")).unwrap_or_default();
    let program = from_home(name);
    which::which_in(&program, Some(&path), cwd).map_err(|_| {
        let file = cwd.join(&program);
        let (cause, message) = if file.is_file() {
            let advice = "Give its path and make it executable, or put its interpreter before it.";
            (RouteCause::StartFailed, format!("{name} is a file that cannot be run. {advice}"))
        } else if program.components().count() > 1 {
            (RouteCause::CommandNotFound, format!("There is no program at {}.", file.display()))
        } else {
            let message = format!("The command {name} was not found. PATH is {}", path.display());
            (RouteCause::CommandNotFound, message)
        };
        RouteError::new(cause, message)
    })
}

/// Ends when the handle is dropped and all is written, or when the process closes its stdin.
async fn feed(
    mut stdin: ChildStdin,
    mut queue: mpsc::UnboundedReceiver<Vec<u8>>,
    unread: Rc<Cell<usize>>,
) {
    while let Some(mut bytes) = queue.recv().await {
        // Messages that are waiting together cost one write, and wake the server once.
        while bytes.len() < CHUNK_BYTES
            && let Ok(more) = queue.try_recv()
        {
            bytes.extend(more);
        }
        if stdin.write_all(&bytes).await.is_err() {
            return;
        }
        unread.set(unread.get() - bytes.len());
    }
}

/// Never waits for the engine, so a slow page cannot keep a process alive.
async fn supervise(
    mut group: Group,
    feeding: impl Future<Output = ()> + 'static,
    stopped: oneshot::Receiver<RouteError>,
    exited: watch::Sender<Option<Ending>>,
    mut program_ending: watch::Receiver<bool>,
) {
    let feeding = super::Task::spawn(feeding);
    let failure = tokio::select! {
        _ = group.exit() => None,
        failure = stopped => failure.ok(),
        _ = program_ending.wait_for(|ending| *ending) => None,
    };
    // One more turn lets a last message, such as a cancellation, through before stdin closes.
    tokio::task::yield_now().await;
    drop(feeding);
    let _ = timeout(GRACE, group.exit()).await;
    group.terminate();
    let exit = group.exit().await;
    exited.send_replace(Some(failure.map_or(Ending::Exited(exit), Ending::Failed)));
    group.gone().await;
}

async fn ending_of(ending: &mut watch::Receiver<Option<Ending>>) -> Ending {
    let known = ending.wait_for(Option::is_some).await.ok().and_then(|ending| ending.clone());
    known.unwrap_or(Ending::Complete)
}

/// Stdout or stderr.
struct Pipe<R> {
    reader: R,
    buffer: Vec<u8>,
    ending: watch::Receiver<Option<Ending>>,
    read_since_exit: usize,
}

impl<R: AsyncRead + Unpin> Pipe<R> {
    fn new(reader: R, ending: &watch::Receiver<Option<Ending>>) -> Self {
        let buffer = Vec::with_capacity(CHUNK_BYTES);
        Self { reader, buffer, ending: ending.clone(), read_since_exit: 0 }
    }

    async fn next(&mut self) -> Option<&[u8]> {
        let (silence, most) = LAST_WORDS;
        self.buffer.clear();
        let count = tokio::select! {
            biased;
            count = self.reader.read_buf(&mut self.buffer) => count.ok()?,
            () = async { ending_of(&mut self.ending).await; sleep(silence).await } => 0,
        };
        if self.ending.borrow().is_some() {
            self.read_since_exit += count;
        }
        (count > 0 && self.read_since_exit <= most).then_some(&self.buffer)
    }
}

async fn forward_stdout(mut pipe: Pipe<impl AsyncRead + Unpin>, outlet: &Outlet) {
    while let Some(bytes) = pipe.next().await {
        outlet.data(bytes).await;
    }
}

/// Reads without ever waiting for the engine: a server must not stall on its own diagnostics.
async fn forward_stderr(mut pipe: Pipe<ChildStderr>, outlet: &Outlet) {
    let (backlog, more) = (RefCell::new(Backlog::default()), Notify::new());
    let reading = async {
        while let Some(bytes) = pipe.next().await {
            backlog.borrow_mut().push(bytes);
            more.notify_one();
        }
        backlog.borrow_mut().finished = true;
        more.notify_one();
    };
    let sending = async {
        loop {
            let next = backlog.borrow_mut().take();
            match next {
                Some(bytes) => outlet.emit(Event::Stderr { stream: outlet.stream, bytes }).await,
                None if backlog.borrow().finished => break,
                None => more.notified().await,
            }
        }
    };
    tokio::join!(reading, sending);
}

#[derive(Default)]
struct Backlog {
    bytes: VecDeque<u8>,
    dropped: usize,
    finished: bool,
}

impl Backlog {
    fn push(&mut self, bytes: &[u8]) {
        let excess = (self.bytes.len() + bytes.len()).saturating_sub(STDERR_BYTES);
        self.bytes.drain(..excess);
        self.dropped += excess;
        self.bytes.extend(bytes);
    }

    fn take(&mut self) -> Option<Vec<u8>> {
        let (front, _) = self.bytes.as_slices();
        let chunk = &front[..front.len().min(CHUNK_BYTES)];
        let gap = match std::mem::take(&mut self.dropped) {
            0 => String::new(),
            count => format!("\n[Loupe dropped {count} bytes of stderr that came too fast]\n"),
        };
        let (taken, count) = ([gap.as_bytes(), chunk].concat(), chunk.len());
        self.bytes.drain(..count);
        (count > 0).then_some(taken)
    }
}
