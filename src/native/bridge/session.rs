//! One page's socket. When it closes, everything that the page started ends.

use std::cell::Cell;
use std::collections::HashMap;
use std::future::poll_fn;
use std::rc::Rc;

use futures_util::{Sink, SinkExt, Stream, StreamExt};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{Notify, mpsc};
use tokio::task::JoinSet;
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::protocol::{Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{self, Message};

use super::gate::Caller;
use super::grant::Grant;
use super::recordings;
use super::{Bridge, file};
use crate::config::target::Target;
use crate::native::host::{self, NativeIo, Task, inherited_credentials};
use crate::native::paths;
use crate::wire::codec::{self, ToBridge, WINDOW, Welcome};
use crate::wire::file::FileRequest;
use crate::wire::host::Io;
use crate::wire::limits::MESSAGE_BYTES;
use crate::wire::recording::RecordingAnswer;

type ToPage = codec::ToPage<Target>;
type Outbox = mpsc::Sender<Vec<u8>>;

/// Room for the longest message and its headers.
const SOCKET_MESSAGE_BYTES: usize = MESSAGE_BYTES + (1 << 20);

const MOST_READINGS: usize = 64;

pub async fn run(bridge: &Bridge, caller: Caller, socket: impl AsyncRead + AsyncWrite + Unpin) {
    let config = WebSocketConfig::default()
        .max_message_size(Some(SOCKET_MESSAGE_BYTES))
        .max_frame_size(Some(SOCKET_MESSAGE_BYTES))
        .read_buffer_size(16 << 10);
    let socket = WebSocketStream::from_raw_socket(socket, Role::Server, Some(config)).await;
    let (sink, incoming) = socket.split();
    let grant = Grant { servers: &bridge.servers, caller, allow_commands: bridge.allow_commands };
    let tests = bridge.tests.offered_to(caller);
    let has_recordings = caller == Caller::OwnPage || bridge.allow_recordings;
    let recorder = has_recordings.then(|| paths::program("mcp-loupe")).flatten();
    let welcome = ToPage::Welcome(Welcome {
        servers: grant.offered(),
        open: (bridge.servers.len() == 1).then_some(0),
        commands_allowed: grant.commands_allowed(),
        inherited: if grant.commands_allowed() { inherited_credentials() } else { Vec::new() },
        watching: bridge.watch.paths().to_vec(),
        folder: std::env::current_dir().unwrap_or_default().display().to_string(),
        instance: bridge.gate.instance.clone(),
        is_insecure: host::is_insecure(),
        tests_file: tests.map(|path| path.display().to_string()),
        has_recordings,
        recorder: recorder.map(|path| path.display().to_string()),
    });
    let (outbox, outgoing) = mpsc::channel(2);
    let (to_file, file_requests) = mpsc::channel(2);
    let _ = outbox.send(welcome.encode()).await;
    // Side by side, so that a page that has stopped reading can still be heard to leave.
    tokio::select! {
        // First, or the page would hear that its servers had exited by themselves.
        biased;
        () = host::ending() => {}
        () = obey(incoming, &grant, &outbox, &to_file, has_recordings) => {}
        () = file::serve(tests, file_requests, &outbox) => {}
        () = write(sink, outgoing) => {}
        () = report_changes(bridge, &outbox) => {}
    }
}

async fn write(mut sink: impl Sink<Message> + Unpin, mut outgoing: mpsc::Receiver<Vec<u8>>) {
    while let Some(message) = outgoing.recv().await
        && sink.send(Message::binary(message)).await.is_ok()
    {}
}

async fn report_changes(bridge: &Bridge, outbox: &Outbox) {
    let mut changes = bridge.watch.changes();
    while changes.changed().await.is_ok() {
        let message = ToPage::Changed(changes.borrow_and_update().clone());
        let _ = outbox.send(message.encode()).await;
    }
}

async fn obey(
    mut incoming: impl Stream<Item = tungstenite::Result<Message>> + Unpin,
    grant: &Grant<'_>,
    outbox: &Outbox,
    to_file: &mpsc::Sender<FileRequest>,
    has_recordings: bool,
) {
    let (mut channels, mut readings) = (HashMap::new(), JoinSet::new());
    while let Some(Ok(message)) = incoming.next().await {
        let Message::Binary(message) = message else { continue };
        match ToBridge::decode(&message) {
            Ok(ToBridge::Command { channel: id, command }) => {
                let channel = channels.entry(id).or_insert_with(|| Channel::open(id, outbox));
                match grant.check(command) {
                    Ok(command) => channel.state.io.send(command),
                    Err((stream, error)) => channel.state.io.refuse(stream, error),
                }
            }
            Ok(ToBridge::Credit { channel, bytes }) => {
                if let Some(Channel { state, .. }) = channels.get(&channel) {
                    state.in_flight.set(state.in_flight.get().saturating_sub(bytes as usize));
                    state.credited.notify_one();
                }
            }
            Ok(ToBridge::Release { channel }) => drop(channels.remove(&channel)),
            Ok(ToBridge::File(request)) => drop(to_file.send(request).await),
            Ok(ToBridge::Recording { id, request }) => {
                while readings.try_join_next().is_some() {}
                let refusal = match readings.len() {
                    _ if !has_recordings => {
                        Some("a hosted page needs stdio-bridge --allow-recordings")
                    }
                    MOST_READINGS.. => Some("too many recordings are open"),
                    _ => None,
                };
                let outbox = outbox.clone();
                readings.spawn_local(async move {
                    let (answer, bytes) = match refusal {
                        Some(why) => (RecordingAnswer::Refused(why.to_owned()), Vec::new()),
                        None => recordings::answer(request).await,
                    };
                    let _ = outbox.send(ToPage::Recording { id, answer, bytes }.encode()).await;
                });
            }
            Err(_) => return,
        }
    }
}

/// One of the page's clients.
struct Channel {
    state: Rc<ChannelState>,
    _forwarding: Task,
}

struct ChannelState {
    io: NativeIo,
    /// Bytes sent that the page has not used yet. A browser would buffer any amount.
    in_flight: Cell<usize>,
    credited: Notify,
}

impl Channel {
    fn open(id: u32, outbox: &Outbox) -> Self {
        let io = NativeIo::new();
        let state = ChannelState { io, in_flight: Cell::new(0), credited: Notify::new() };
        let state = Rc::new(state);
        Self { _forwarding: Task::spawn(forward(id, state.clone(), outbox.clone())), state }
    }
}

async fn forward(channel: u32, state: Rc<ChannelState>, outbox: Outbox) {
    loop {
        while state.in_flight.get() >= WINDOW as usize {
            state.credited.notified().await;
        }
        let event = poll_fn(|cx| state.io.poll_event(cx)).await;
        let message = ToPage::Event { channel, event }.encode();
        state.in_flight.set(state.in_flight.get() + message.len());
        if outbox.send(message).await.is_err() {
            return;
        }
    }
}
