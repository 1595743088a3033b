//! Rules on the HTTP transport.

mod browser_blocked;
mod cookie_required;
mod http_content_type;
mod http_redirect;
mod http_status;
mod origin_unchecked;
mod session_id;
mod session_lost;

pub const RULES: &[super::Rule] = &[
    http_status::RULE,
    session_lost::RULE,
    cookie_required::RULE,
    session_id::RULE,
    http_content_type::RULE,
    http_redirect::RULE,
    origin_unchecked::RULE,
    browser_blocked::RULE,
];
