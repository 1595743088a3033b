use super::*;
use crate::wire::file::WriteError;
use crate::wire::seam::{Ending, Exit, HttpHead, HttpRequest, Launch};

fn to_bridge(bytes: &[u8]) -> Vec<ToBridge> {
    let stream = StreamId(u32::MAX);
    let request = HttpRequest::new("POST", "http://localhost/é").with("a", "b");
    let launch = Launch { argv: vec!["a b".into()], ..Launch::default() };
    let commands = [
        Command::Http { stream, request, body: bytes.to_vec() },
        Command::Spawn { stream, launch },
        Command::Write { stream, bytes: bytes.to_vec() },
        Command::Close { stream },
    ];
    let commands = commands.map(|command| ToBridge::Command { channel: 7, command });
    let text = || String::from_utf8_lossy(bytes).into_owned();
    let file = [
        FileRequest::Read { id: 1 },
        FileRequest::Write { id: 2, old: None, new: text() },
        FileRequest::Write { id: 3, old: Some(text()), new: text().repeat(2) },
        FileRequest::Watch,
    ];
    [
        &commands[..],
        &file.map(ToBridge::File),
        &[ToBridge::Credit { channel: 1, bytes: 9 }, ToBridge::Release { channel: 2 }],
    ]
    .concat()
}

fn to_page(bytes: &[u8]) -> Vec<ToPage<u8>> {
    let stream = StreamId(3);
    let events = [
        Event::Head { stream, head: HttpHead { status: 307, ..HttpHead::default() } },
        Event::Data { stream, bytes: bytes.to_vec() },
        Event::Stderr { stream, bytes: bytes.to_vec() },
        Event::End { stream, ending: Ending::Exited(Exit { code: Some(-1), signal: None }) },
    ];
    let servers = vec![Offered { name: "库".into(), target: 5 }];
    let welcome = Welcome {
        is_insecure: false,
        servers,
        open: Some(0),
        commands_allowed: true,
        inherited: vec![],
        watching: vec![],
        folder: "/srv".into(),
        instance: "a".into(),
        has_recordings: true,
        recorder: None,
        tests_file: Some("/srv/a.json".into()),
    };
    let file = [
        FileNews::Read { id: 1, text: Ok(Some(String::from_utf8_lossy(bytes).into())) },
        FileNews::Read { id: 2, text: Ok(None) },
        FileNews::Read { id: 3, text: Err("why".into()) },
        FileNews::Written { id: 4, outcome: Ok(()) },
        FileNews::Written { id: 5, outcome: Err(WriteError::Changed) },
        FileNews::Written { id: 6, outcome: Err(WriteError::Failed("why".into())) },
        FileNews::Changed,
    ];
    let events = events.map(|event| ToPage::Event { channel: 7, event });
    [
        &events[..],
        &file.map(ToPage::File),
        &[ToPage::Welcome(welcome), ToPage::Changed(vec!["a.py".into()])],
    ]
    .concat()
}

#[test]
fn every_message_survives_the_trip() {
    let mut random = fastrand::Rng::with_seed(1);
    for length in 0..50 {
        let bytes: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
        for message in to_bridge(&bytes) {
            assert_eq!(ToBridge::decode(&message.encode()), Ok(message));
        }
        for message in to_page(&bytes) {
            assert_eq!(ToPage::decode(&message.encode()), Ok(message));
        }
    }
}

#[test]
fn a_message_cut_short_or_sent_the_wrong_way_is_damaged() {
    for whole in to_bridge(&[]).iter().map(ToBridge::encode) {
        assert_eq!(ToPage::<u8>::decode(&whole), Err(Unreadable::Damaged));
        assert!((0..whole.len()).all(|cut| ToBridge::decode(&whole[..cut]).is_err()));
    }
    for whole in to_page(&[]).iter().map(ToPage::encode) {
        assert_eq!(ToBridge::decode(&whole), Err(Unreadable::Damaged));
        assert!((0..whole.len()).all(|cut| ToPage::<u8>::decode(&whole[..cut]).is_err()));
    }
}

#[test]
fn a_write_that_does_not_split_into_two_texts_is_damaged() {
    for (length, both) in [("3", "é".as_bytes()), ("1", "é".as_bytes()), ("null", b"\xff")] {
        let message = pack(WRITE_FILE, 1, 0, length.as_bytes(), both);
        assert_eq!(ToBridge::decode(&message), Err(Unreadable::Damaged));
    }
}

#[test]
fn a_bridge_of_another_version_is_named_as_such() {
    let welcome = pack(WELCOME, VERSION + 1, 0, b"a new layout", &[]);
    assert_eq!(ToPage::<u8>::decode(&welcome), Err(Unreadable::OtherVersion(VERSION + 1)));
}
