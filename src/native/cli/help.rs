//! What `--help` says of a command after its flags. The manual leaves these details to it.

pub const AUDIT: &str = "\
What is sent:
With --lists-only, the audit reads every page of every list, twice if the server declares it. It \
sends ping, logging/setLevel and a subscription where they apply, and then an unknown method, an \
invalid cursor and up to six other requests that must be refused. Over HTTP it adds up to six \
probes of the endpoint, a look for the server's card, and up to ten requests without cookies if \
the server sets any. If you gave a credential, it sends one request without it and reads the OAuth \
metadata.

By default it also reads each resource, app and skill, each template that it can fill in, and one \
resource that does not exist. It gets each prompt with a marker in every argument, with other \
values where a marker does not show, and without a required argument.

With --call-read-only, it calls each read-only tool with all arguments, with the required ones, \
with one invalid value, and without a required one. A tool of --call that is not read-only runs \
once.

Arguments come from --value, from the schema's const, examples, default and enum, or from the \
server's completions. The rest are invented, with host names that end in .invalid. A 429 whose \
Retry-After is at most 5 s is waited out twice.

Several servers:
--config without --server gives one report for all the file's servers. A server that could not be \
audited decides the exit code before any findings do.

A recording:
--recording takes --format, --output, --fail-on, --ignore and --max-tokens. The verdict is \
incomplete if the recording has gaps, ends in mid-line, holds several servers or has no successful \
handshake; if the host listed and called nothing, or cancelled a request as timed out; if an \
answer is unreadable or over 16 MiB, or a batch over HTTP was not judged; if the server exited by \
itself, refused a list that it declares, or gave an HTTP status of 500 or more; if a call failed \
in words that show the server to be broken, which --ignore tool-failure:NAME accepts; or if a \
result has null for a number, since a masked number is null too. Sessions in one file are told \
apart by User-Agent, or from 2026-07-28 by the host's name. Where two look alike, what depends on \
knowing the session is not judged.";

pub const SNAPSHOT: &str = "\
An unchanged server gives the same file. To that end, lists are sorted, lastModified is dropped, \
and timestamps, today's date and random UUIDs in contents, prompts and instructions become <time>, \
<today> and <uuid>. In descriptions, only those dated today do. A time that is content, such as \
opening hours, is still compared, unless it is dated within a day of now or matches the clock in \
some time zone. An object whose keys are data, such as dates, is kept as \"object\".

A resource that differs on every read in another way, such as a counter, shows for review each \
time. --lists-only leaves it out.

If a list, read, prompt or call fails or hangs, nothing is written and the exit code is 6. A \
correct refusal of an invented value is kept as the answer. A report is never written over a \
snapshot.";

pub const DIFF: &str = "\
With --recording, a call, read or prompt is broken if what it names is gone, or if the old schema \
accepts its arguments and the new one refuses them. A broken call fails the comparison. A call is \
already invalid if the old snapshot refuses it too. It is unknown if a masked value may decide it, \
a schema cannot be checked, or the snapshots do not list its resource. Changes to outputs, wording \
and annotations cannot be judged from calls.";

pub const LIST: &str = "\
--format json prints the definitions under \"tools\", \"prompts\", or \"resources\" and \
\"resourceTemplates\". If a list breaks off, what was read is printed, the JSON gains \
\"incomplete\" with the cause, and the exit code is 1, 3 or 4. A server that does not declare the \
capability is not asked: the JSON gains \"declared\": false, and the exit code is 0. A tool with no \
mark may be destructive too.";

pub const CALL: &str = "\
A list is printed whole, unless you give --cursor or --params-json. --method initialize prints \
what the server says of itself, in any protocol version. The server's stderr is passed on unless \
you give --quiet. This command has no roots and cannot answer elicitation or sampling: use the web \
UI or a test for those.

An @FILE holds one JSON object in up to 16 MiB of UTF-8, with comments and trailing commas if you \
like. One that cannot be read is refused before the server starts.";

pub const LOAD: &str = "\
The verdict is fail if any answer is wrong or --max-p95 is passed. It is incomplete if a test was \
skipped or never had its turn, a call was due and never sent, or the run was cut short. Both exit \
with 6.

The run is cut short, with a report, when the server exits or 10 calls in a row cannot reach it \
(exit code 4), when it answers 401 or 403 (3), when it answers nothing for a whole timeout (6), \
and after 4 billion frames. Ctrl-C writes no report.

Each pass through the tests has its own captures, and stops when the time is up, so a last test \
that cleans up may not run. Tests that need a model or lack a value are skipped. A test with \
\"answers\" needs --concurrency 1, as a server's request does not say which call it is for.

--concurrency is at most 10,000. A call that is still unsent 0.25 s after the end counts as never \
sent. Percentiles are exact to 0.1%, or to 1% in the chart's 64 spans and for each of more than 20 \
tests. The report keeps 5 causes of errors for a test and 100 in all, and the log keeps 3 MiB. \
Once 200 secrets are known, a further capture is masked in the errors of its own pass, and \
elsewhere only by its name or shape.";

pub const RECORD: &str = "\
Over stdio:
The host gets the server's bytes, stderr and exit code or signal. The server gets the same \
environment and folder, the end of its stdin, and the signals HUP, INT, QUIT, TERM, USR1, USR2 and \
ALRM. If the server cannot be started, the exit code is 4. If the recording cannot be written, the \
host carries on.

A killed recorder takes the server and its children along, and the file may lack its last frames. \
When the host is killed, the server's stdin ends; it gets TERM after about 3 s and KILL 2 s later. \
With a terminal, the server stays in the host's process group, so Ctrl-C reaches it twice and its \
children outlive a killed recorder. On Windows, a killed recorder or host only ends its stdin.

Over HTTP:
Streamable HTTP and HTTP+SSE both work, and several hosts may share the port. Every path goes to \
the same path of the one server, with the URL's query and password, which are not printed. All \
passes unchanged, except that Host names the server, both connections are HTTP/1.1 with their own \
connection headers, header names arrive in lower case, a missing Accept becomes */*, and an \
uncompressed endpoint event gets the recorder's origin. A server that cannot be reached gives a \
502. A redirect to an absolute URL leads the host past the recorder, so name the final URL.

The file:
--output overwrites nothing. A recording that has ended is continued. If FILE is in use, is no \
recording, was cut off in mid-line or is over 200 MiB, FILE-2, FILE-3 and so on are used. Without \
--output, each start makes a file in the state folder, beside a .names file with the names of host \
and server. Running recordings are never removed, but each stops within 8 MiB if they alone pass \
1 GiB.

Limits:
When 25,000 lines or 80 MiB wait to be written, traffic passes unrecorded and shows as a gap. What \
is unwritten 10 s after the end is lost. Requests are paired with answers in 256 sessions. The \
latest 500 to 1,000 secrets from the traffic are masked everywhere, and older ones only beside \
their names. An HTTP request over 64 MiB is refused with 413.";

pub const SKILLS: &str = "\
--format json gives \"skills\", each with the \"skill\" as listed, its \"faults\", and an \
\"outcome\". That is verified if the entry is valid and every file matches, dynamic if the server \
gives no digests and only the frontmatter was compared, and otherwise failed, with exit code 6. \
Frontmatter over 32 KiB fails.

--read asks skills/get about a SKILL.md that is not listed. It prints the exact bytes, unless \
stdout is a terminal.";

pub const CARD: &str = "\
Loupe looks at /server-card after the server's URL, and then at the first ten cards in the \
origin's /.well-known/ai-catalog.json. It checks the required members, and compares the name, \
version, title, description, transport and protocol versions with the server's. The name \
com.example/depot agrees with a server called depot. A claim to an older protocol version than the \
one in use is not tested. The exit code is 6 for a faulty card, and 1 if there is none.";

pub const WRAP: &str = "\
Comments, layout, line endings, placeholders and the environment stay as they are, and wrapping \
twice changes nothing. unwrap restores the file byte for byte and keeps edits made in between. If \
a host has reformatted the file, an empty list of arguments that wrap added may stay.

A \"command\" that holds its arguments too is split. Each entry that cannot be wrapped is named, \
and the exit code is 1 if none could be. A registry's server.json is refused.";

pub const REPLAY: &str = "\
Requests match by method and params. The id, the order of members, _meta and the host's name do \
not count, and [redacted] in the recording matches anything. A match gets the call's progress, log \
messages and requests, and then its answer, byte for byte but for the id. A repeated request gets \
the recorded answers in order, and then the last again. That order starts afresh with each process \
or HTTP session; over HTTP, all clients of 2026-07-28 share one.

A request that was not recorded, ping included, or that had no answer, gets error -32603. A host \
that answers elicitation or sampling in another way gets what followed that answer elsewhere in \
the recording, or an error. A task gives its recorded states, and waits where the recorded host \
updated or cancelled it. A host that tries another protocol version gets the error that makes it \
fall back. A missing answer to server/discover is put together from the recorded results.

Delays and stderr are not replayed, but an answer waits 50 ms after progress. On stdio and \
HTTP+SSE, a log message or a request of the server's goes with the call that was answered next.

With --port, Streamable HTTP is at /mcp and HTTP+SSE at /sse. A foreign Host or Origin is refused, \
and no sign-in is asked for.";
