//! Rules on messages, the handshake and the lists as such.

mod capability_undeclared;
mod capability_unimplemented;
mod duplicate_name;
mod invalid_jsonrpc;
mod inventory;
mod list_unstable;
mod no_response;
mod pagination;
mod protocol_version;
mod result_shape;
mod server_info;
mod shapes;
mod slow_response;
mod stdout_pollution;
mod unknown_method;
mod unmatched_response;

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
    result_shape::RULE,
    unknown_method::RULE,
    pagination::RULE,
    duplicate_name::RULE,
    list_unstable::RULE,
    inventory::RULE,
];
