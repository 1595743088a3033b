//! Which of our flags may stand straight after a server's command.
//!
//! Scripts pass a server every word there that Loupe does not know, so a command can never take a
//! further one. So a new flag joins these lists only if a check would pass without it, as with
//! `--tests`, and then CHANGELOG.md has the upgrade step. A command that has no
//! list takes all of its flags, and gets one when it gains a flag after its first release.

const SERVER: &str = "-h --help -e --clean-env --cwd --server-url --transport --header --config \
    --server --protocol-era --protocol-version --ca-cert --insecure";

const CONNECT: &str = "-q --quiet --connect-timeout --timeout --sign-in --client-credentials \
    --workload-token --id-token --client-id --client-secret --client-key --client-key-id \
    --client-key-audience --client-metadata-url --callback-url --no-browser --oauth-issuer \
    --oauth-scope --oauth-resource --oauth-assume-pkce --oauth-no-prompt --oauth-dpop \
    --idp-issuer --idp-client-id --idp-client-secret";

const PLAN: &str = "--lists-only --call-read-only --call --value --max-reads --output";

const AUDIT: &str = "--format --fail-on --fail-on-change --for --ignore --expect --baseline \
    --slow --max-tokens --jobs --tests";

const CALL: &str = "--method --tool-name --tool-arg --tool-args-json --uri --prompt-name \
    --prompt-args --log-level --metadata --tool-metadata --cursor --params-json --format --output \
    --against";

const BRIDGE: &str = "-V --version --port --no-open --allow-origin --allow-commands --watch";

/// `flag` is spelled as it was typed, with its hyphens.
pub fn may_trail(command: &str, flag: &str) -> bool {
    let lists: &[&str] = match command {
        "audit" => &[SERVER, CONNECT, PLAN, AUDIT],
        "snapshot" => &[SERVER, CONNECT, PLAN],
        "call" => &[SERVER, CONNECT, CALL],
        "skills" => &[SERVER, CONNECT, "--read --format"],
        "card" => &[SERVER, CONNECT],
        "stdio-bridge" => &[SERVER, BRIDGE],
        _ => return true,
    };
    lists.iter().flat_map(|list| list.split(' ')).any(|it| it == flag)
}
