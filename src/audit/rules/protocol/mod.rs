//! Rules on messages, the handshake and the lists as such.

mod capability_undeclared;
mod capability_unimplemented;
mod credential_leak;
mod duplicate_name;
mod invalid_jsonrpc;
mod inventory;
mod list_unstable;
mod lone_surrogate;
mod no_response;
mod pagination;
mod ping;
mod progress;
mod protocol_version;
mod request_unchecked;
mod result_shape;
mod server_info;
mod shape_faults;
mod shapes;
mod slow_response;
mod stdout_pollution;
mod unknown_method;
mod unmatched_response;
mod unsolicited_message;

pub const RULES: &[super::Rule] = &[
    stdout_pollution::RULE,
    invalid_jsonrpc::RULE,
    unmatched_response::RULE,
    no_response::RULE,
    slow_response::RULE,
    protocol_version::RULE,
    server_info::RULE,
    capability_undeclared::RULE,
    capability_unimplemented::RULE,
    ping::RULE,
    progress::RULE,
    unsolicited_message::RULE,
    result_shape::RULE,
    lone_surrogate::RULE,
    credential_leak::RULE,
    unknown_method::RULE,
    request_unchecked::RULE,
    pagination::RULE,
    duplicate_name::RULE,
    list_unstable::RULE,
    inventory::RULE,
];
