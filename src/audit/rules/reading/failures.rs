//! What the words of an error say about its cause. They decide only where values were invented.

use serde_json::Value;

use super::text::mentions;
use crate::audit::consent::words;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// A value that was sent, or one that was left out.
    Arguments,
    /// No value explains it.
    Server,
    /// It speaks of something that was never sent, such as a file or a setting.
    Elsewhere,
    Unclear,
}

const OUTAGES: &str = "database is down|database is locked|database is unavailable|\
    unable to open database|service unavailable|out of memory|no module named|cannot find module|\
    too many connections|too many clients|no such table|no such column|undefinedtable|\
    unknown column|self-signed certificate|数据库连接|服务不可用";
const NETWORK: &str = "econnrefused|econnreset|enotfound|eai_again|etimedout|connection refused|\
    connection error|connecterror|could not connect|failed to connect|fetch failed|getaddrinfo|\
    name or service not known|name resolution|no such host|timed out|连接失败";
const MADE_UP_HOSTS: &str = "loupe.invalid|192.0.2.1|2001:db8::1";
const CRASHES: &str = "is not defined|is not a function|cannot read propert|referenceerror|\
    nameerror|attributeerror|has no attribute|nonetype|nullpointer|nil pointer|panic|\
    call stack size|required positional argument|not implemented|notimplemented|from undefined";
/// Parts of a server's own set-up.
const SET_UP: &str = "table|column|relation|database|bucket|index|config|configuration|\
    executable|environment|spawn|module|grant|json|doctype|sh";
const ABOUT_VALUES: &str = "valid|must |should |expected|unknown|unsupported|not supported|\
    not found|not_found|notfound|no such|not exist|n't exist|never existed|not a |not an |\
    not allowed|are allowed|not in |not find|n't find|not resolve|no match|no result|no row|\
    convert|cast |parse|format|malformed|badly formed|look like|range|too long|too short|outside|\
    enoent|无效|必须|不支持|不存在|未知|未找到|未查询到|找不到|格式";
const ABOUT_ARGUMENTS: &str = "required|missing|provide|specify|either|one of|at least|empty|\
    缺少|必填|至少|不能为空|请提供";
/// Stands for each value that the text repeats.
const ECHO: &str = "\u{1}";

/// `parameters` are the names that the tool or prompt takes.
pub fn cause(text: &str, params: &Value, parameters: &[&str]) -> Cause {
    let mut marked = text.to_owned();
    mark_echoes(&mut marked, params);
    // In "Could not get order X: boom", the value belongs to the wrapper and not to the cause.
    let wrapped = marked.rsplit_once("\u{1}: ").map(|(_, cause)| cause);
    let said = wrapped.filter(|cause| !cause.trim().is_empty()).unwrap_or(&marked);
    let lower = said.to_lowercase().replace("unknown error", "").replace("unexpected", "");
    let is_about_echo = |phrases| names_echo(&lower, phrases);

    if mentions(&lower, NETWORK) {
        let is_ours = mentions(&params.to_string(), MADE_UP_HOSTS) || is_about_echo(NETWORK);
        return if is_ours { Cause::Arguments } else { Cause::Server };
    }
    if [OUTAGES, CRASHES].into_iter().any(|it| mentions(&lower, it) && !is_about_echo(it)) {
        return Cause::Server;
    }
    let is_refusal = mentions(&lower, ABOUT_VALUES)
        || mentions(&lower, ABOUT_ARGUMENTS)
        || lower.starts_with("no ")
        || lower.contains(": no ")
        || words(&lower).iter().any(|word| matches!(&**word, "400" | "404" | "422"));
    if said.contains(ECHO) {
        let is_quoted = mentions(said, "'\u{1}'|\"\u{1}\"|`\u{1}`");
        let is_named = [OUTAGES, CRASHES].into_iter().any(is_about_echo);
        return if is_refusal || is_quoted || is_named { Cause::Arguments } else { Cause::Unclear };
    }
    if names_set_up(said, parameters) {
        Cause::Elsewhere
    } else if is_refusal {
        Cause::Arguments
    } else {
        Cause::Unclear
    }
}

/// Whether a refusal of too few arguments asks for one of these.
pub fn asks_for(text: &str, left_out: &[&str]) -> bool {
    let said = words(text);
    let names = |name: &&str| words(name).iter().all(|word| said.contains(word));
    let is_request = mentions(text, ABOUT_ARGUMENTS) && !names_set_up(text, left_out);
    (is_request || left_out.iter().any(names) && mentions(text, "no |given|without"))
        && !is_outage(text)
}

fn is_outage(text: &str) -> bool {
    [OUTAGES, NETWORK, CRASHES].into_iter().any(|phrases| mentions(text, phrases))
}

fn mark_echoes(text: &mut String, value: &Value) {
    match value {
        Value::String(own) if own.len() > 3 => *text = text.replace(own, ECHO),
        Value::Array(values) => values.iter().for_each(|value| mark_echoes(text, value)),
        Value::Object(members) => members.values().for_each(|value| mark_echoes(text, value)),
        _ => {}
    }
    // A server may repeat only a part, as `near "loupe"` does.
    if text.contains("loupe") {
        *text = text.replace("loupe", ECHO);
    }
}

/// Whether a phrase has a repeated value right beside it, as in "no such table: X".
fn names_echo(text: &str, phrases: &str) -> bool {
    let plain = text.replace(['\'', '"', '`', ':'], "");
    phrases.split('|').any(|it| {
        plain.contains(&format!("{it} {ECHO}")) || plain.contains(&format!("{ECHO} {it}"))
    })
}

/// Whether a text names a variable, a file or another part of the set-up that is no parameter.
fn names_set_up(text: &str, parameters: &[&str]) -> bool {
    let own: Vec<_> = parameters.iter().flat_map(|name| words(name)).collect();
    let is_foreign = |word: &String| !own.contains(word);
    let is_variable = |token: &str| {
        token.contains('_')
            && token.chars().all(|it| it.is_ascii_uppercase() || it.is_ascii_digit() || it == '_')
            && words(token).iter().any(is_foreign)
    };
    let mut tokens = text.split(|it: char| it.is_whitespace() || "'\"`:,()".contains(it));
    let is_path = |token: &str| token.starts_with('/') && token.matches('/').count() > 1;
    tokens.any(|token| is_variable(token) || is_path(token))
        || text.contains("配置")
        || words(text).iter().any(|word| is_foreign(word) && SET_UP.split('|').any(|it| it == word))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Cause::*;
    use super::*;

    fn assert_cause(due: Cause, texts: &[&str]) {
        for text in texts {
            let sent = json!({ "order_id": "loupe-sample" });
            assert_eq!(
                cause(&text.replace('$', "loupe-sample"), &sent, &["order_id"]),
                due,
                "{text}"
            );
        }
    }

    #[test]
    #[rustfmt::skip]
    fn ordinary_refusals_are_about_the_arguments() {
        assert_cause(Arguments, &[
            "Order $ not found", "Not Found", "Request failed with status code 404", "No order with id 1",
            "invalid input syntax for type uuid: \"$\"", "badly formed hexadecimal UUID string",
            "sql: no rows in result set", "Order ids look like ORD-12345", "channel_not_found",
            "We couldn't find that order", "Access denied - path outside allowed directories: /$ not in /srv",
            "no such table: $", "relation \"$\" does not exist", "KeyError: '$'", "near \"loupe\": syntax error",
            "getaddrinfo ENOTFOUND $", "Function $ is not defined", "Failed to get order $: not found",
            "TypeError: Invalid URL", "订单不存在", "未查询到该订单",
        ]);
    }

    #[test]
    #[rustfmt::skip]
    fn repeating_the_value_excuses_no_crash() {
        assert_cause(Server, &[
            "Failed to fetch order $: fetch failed", "database is down (asked for $)", "no such table: items",
            "Error getting order $: Cannot read properties of undefined", "No module named 'psycopg2'",
            "Error fetching order $: 'NoneType' object has no attribute 'get'",
            "Failed to parse URL from undefined/orders/$", "lookup() missing 1 required positional argument: 'db'",
        ]);
        assert_cause(Unclear, &["Error fetching order $: quota exceeded", "Error fetching order $", "Unknown error"]);
    }

    #[test]
    #[rustfmt::skip]
    fn what_was_never_sent_is_no_refusal_of_a_value() {
        assert_cause(Elsewhere, &[
            "relation \"orders\" does not exist", "spawn git ENOENT", "/bin/sh: 1: jq: not found",
            "ENOENT: no such file or directory, open '/etc/shop/a.md'", "DATABASE_URL must be set",
            "Missing required environment variable SHOP_TOKEN", "Configuration file not found", "配置文件不存在",
        ]);
    }

    #[test]
    fn a_call_without_optional_arguments_may_only_be_asked_for_them() {
        let asks = |text| asks_for(text, &["id", "slug"]);
        assert!(
            asks("Specify id or slug")
                && asks("No id or slug given")
                && asks("Give at least one filter")
        );
        assert!(!asks("Missing required environment variable SHOP_TOKEN") && !asks("Boom"));
    }
}
