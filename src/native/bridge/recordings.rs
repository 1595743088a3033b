//! Hands a page the recordings in the user's folder, and no other file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::time::Duration;

use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep};

use crate::native::recordings;
use crate::wire::recording::{RecordingAnswer, RecordingRequest};

/// What the page reads in a few milliseconds.
const CHUNK_BYTES: u64 = 256 << 10;
const POLL: Duration = Duration::from_millis(20);
/// A page that has closed a recording does not say so.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

pub async fn answer(request: RecordingRequest) -> (RecordingAnswer, Vec<u8>) {
    let answered = match request {
        RecordingRequest::List => blocking(|| Ok(recordings::list()))
            .await
            .map(|it| (RecordingAnswer::List(it), Vec::new())),
        RecordingRequest::Read { name, offset } => read_more(name, offset).await,
    };
    answered.unwrap_or_else(|error| (RecordingAnswer::Refused(error.to_string()), Vec::new()))
}

/// A slow disk must not hold up the servers' streams.
async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    spawn_blocking(work).await?
}

async fn read_more(name: String, offset: u64) -> io::Result<(RecordingAnswer, Vec<u8>)> {
    let gone = || io::Error::other("it is not among the recordings");
    let mut file =
        blocking(move || File::open(recordings::path_of(&name).ok_or_else(gone)?)).await?;
    let latest = Instant::now() + LONGEST_WAIT;
    loop {
        let (has_ended, bytes);
        (file, has_ended, bytes) = blocking(move || {
            let (has_ended, bytes) = read(&mut file, offset)?;
            Ok((file, has_ended, bytes))
        })
        .await?;
        if !bytes.is_empty() || has_ended == Some(true) || Instant::now() >= latest {
            return Ok((RecordingAnswer::Bytes { has_ended }, bytes));
        }
        sleep(POLL).await;
    }
}

fn read(file: &mut File, offset: u64) -> io::Result<(Option<bool>, Vec<u8>)> {
    // First, so that nothing is written between the two.
    let has_ended = recordings::has_ended(file);
    if file.metadata()?.len() < offset {
        return Err(io::Error::other("it has become shorter"));
    }
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(offset))?;
    let is_all = file.take(CHUNK_BYTES).read_to_end(&mut bytes)? < CHUNK_BYTES as usize;
    Ok((has_ended.filter(|has_ended| is_all || !has_ended), bytes))
}
