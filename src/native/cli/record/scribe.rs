//! The thread that turns the queue into a file.

use std::collections::VecDeque;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use super::destination::{Destination, Stop};
use super::observer::Observer;
use super::queue::{Entry, Queue, now};
use crate::config::target::Address;
use crate::log::saved::RecordingWriter;
use crate::log::store::label;
use crate::native::cli::failure::Failure;
use crate::native::cli::output::tell;
use crate::native::host::inherited_credentials;
use crate::native::recordings::Names;
use crate::secrets::{self, Secrets};

/// The most that the file lags behind the traffic, while the scribe keeps up.
const GATHERING: Duration = Duration::from_millis(10);
/// After this much silence, what has no line ending yet is written down too.
const PAUSE: Duration = Duration::from_secs(2);
/// A disk that hangs must not keep a host waiting for its server's end.
const LAST_WRITES: Duration = Duration::from_secs(10);
/// How much is taken in between two writes.
const STEP_BYTES: usize = 64 << 10;

pub struct Scribe {
    pub queue: Arc<Queue>,
    ended: Receiver<()>,
}

impl Scribe {
    pub fn start(server: Address, output: Option<PathBuf>) -> Result<Self, Failure> {
        let (queue, (running, ended)) = (Arc::<Queue>::default(), mpsc::channel());
        let taken = queue.clone();
        let work = move || {
            if let Err(Stop(cause)) = write_down(&taken, server, output) {
                taken.close();
                drop(taken.take(Duration::ZERO));
                tell(&format!("mcp-loupe: not recording: {cause}"));
            }
            drop(running);
        };
        std::thread::Builder::new().spawn(work).map_err(|it| format!("cannot record: {it}"))?;
        Ok(Self { queue, ended })
    }

    /// Waits until all that was sent is in the file.
    pub fn finish(self) {
        self.queue.close();
        _ = self.ended.recv_timeout(LAST_WRITES);
    }
}

fn write_down(queue: &Queue, server: Address, output: Option<PathBuf>) -> Result<(), Stop> {
    let (source, mut secrets) = (secrets::label(&server), Secrets::default());
    let is_http = matches!(server, Address::Url(_));
    secrets.add_target(&server.clone().into());
    inherited_credentials().iter().for_each(|(name, value)| secrets.add_given(name, value));
    let writer = RecordingWriter::new(secrets);
    let source = label(&writer.mask(&source)).to_owned();
    let (started, heading) = (now(), writer.heading(now(), &source));
    let (destination, first) = match output {
        Some(path) => Destination::named(&path, &heading)?,
        None => Destination::in_state_folder(started, &source, &heading)?,
    };
    if is_http {
        tell(&format!("Recording in {}", destination.path.display()));
    }
    let observer = Observer::new(first, &server);
    let mut work = Work { observer, writer, destination, names: Names::default() };
    let mut patience = PAUSE;
    while let Some(entries) = queue.take(patience) {
        patience = if entries.is_empty() { Duration::from_secs(3_600) } else { PAUSE };
        if entries.is_empty() {
            work.observer.pause();
            work.write()?;
        }
        let began = std::time::Instant::now();
        work.take_in(entries, queue)?;
        queue.rest(GATHERING.saturating_sub(began.elapsed()));
    }
    work.observer.end();
    work.write()
}

struct Work {
    observer: Observer,
    writer: RecordingWriter,
    destination: Destination,
    /// As they were last saved.
    names: Names,
}

impl Work {
    fn take_in(&mut self, mut entries: VecDeque<Entry>, queue: &Queue) -> Result<(), Stop> {
        while !entries.is_empty() {
            let (mut weights, mut bytes) = (Vec::new(), 0);
            while bytes < STEP_BYTES
                && let Some(Entry { time, piece, weight }) = entries.pop_front()
            {
                self.observer.observe(time, piece);
                bytes += weight.bytes + size_of::<Entry>();
                weights.push(weight);
            }
            self.write()?;
            queue.release(weights.into_iter());
        }
        Ok(())
    }

    fn write(&mut self) -> Result<(), Stop> {
        let (log, mut lines) = (&mut *self.observer.log.borrow_mut(), Vec::new());
        self.writer.write(log, &mut lines);
        if self.names != self.observer.reading.names {
            self.names = self.observer.reading.names.clone();
            let shown =
                |name: &Option<String>| Some(label(&self.writer.mask(name.as_ref()?)).into());
            let (host, server) = (shown(&self.names.host), shown(&self.names.server));
            self.destination.save_names(&Names { host, server });
        }
        let Some(cause) = self.destination.add(&lines)? else { return Ok(()) };
        lines.clear();
        log.note(now(), &format!("The recording stops here: {cause}. The traffic went on."));
        self.writer.write(log, &mut lines);
        self.destination.write(&lines)?;
        Err(Stop::about(&self.destination.path, cause))
    }
}
