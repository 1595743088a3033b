//! What the demo server's tools do.

use std::time::Duration;

use serde_json::{Value, json};

use super::depot::{Part, elements, parsed, string};
use super::documents::{FLOOR_PLAN, ORDERS, STOCK};
use super::methods::{announce_update, invalid, log};
use super::pipe::{Process, RpcResult};
use crate::protocol::item::ItemKind;
use crate::protocol::meta;

/// A result, or the text of a tool error.
type ToolResult = Result<Value, String>;

pub async fn call(process: &Process, params: &Value) -> RpcResult {
    let (name, arguments) = (string(&params["name"]), &params["arguments"]);
    let is_listed = process.depot.borrow().item(ItemKind::Tool, name).is_some();
    let outcome = match if is_listed { name } else { "" } {
        "get_order" => get_order(process, arguments),
        "search_parts" => search_parts(process, arguments),
        "show_floor_plan" => Ok(show_floor_plan(process)),
        "count_stock" => count_stock(process, arguments, &params["_meta"]).await,
        "place_order" => place_order(process, arguments),
        "cancel_order" => cancel_order(process, arguments).await,
        "draft_apology" => draft_apology(process, arguments).await,
        "choose_export_folder" => choose_export_folder(process).await,
        "open_returns_desk" => Ok(open_returns_desk(process)),
        "return_order" => change_status(process, arguments, "returned"),
        "delete_customer" | "reports.export" => Ok(text(
            "Traceback (most recent call last):\n  File \"db.py\", line 41\nKeyError: 'id'",
        )),
        _ => return invalid(&format!("Unknown tool: {name}")),
    };
    Ok(outcome.unwrap_or_else(|problem| {
        log(process, "warning", &problem);
        with(text(&problem), "isError", true.into())
    }))
}

fn text(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }] })
}

fn structured(value: Value) -> Value {
    with(text(&value.to_string()), "structuredContent", value)
}

fn with(mut object: Value, member: &str, value: Value) -> Value {
    object[member] = value;
    object
}

fn order_in(process: &Process, arguments: &Value) -> ToolResult {
    let id = arguments["id"].as_str().ok_or("id must be a string, such as A-1001.")?;
    let order = process.depot.borrow().order(id).cloned();
    order.ok_or_else(|| format!("There is no order {id}. Try A-1001."))
}

fn get_order(process: &Process, arguments: &Value) -> ToolResult {
    let order = order_in(process, arguments)?;
    let is_flawed = process.depot.borrow().flawed;
    Ok(structured(if is_flawed { with(order, "totalCents", "n/a".into()) } else { order }))
}

fn search_parts(process: &Process, arguments: &Value) -> ToolResult {
    let query = match arguments.get("query") {
        Some(query) => query.as_str().ok_or("query must be a string.")?.to_ascii_lowercase(),
        None => String::new(),
    };
    let depot = process.depot.borrow();
    let is_match = |part: &&Part| {
        part.name.contains(&query)
            && (part.stock > 0 || arguments["inStock"] != true)
            && arguments["aisle"].as_str().is_none_or(|aisle| aisle == part.aisle)
    };
    let parts: Value = depot.parts.iter().filter(is_match).map(Part::to_json).collect();
    Ok(structured(json!({ "parts": parts })))
}

fn show_floor_plan(process: &Process) -> Value {
    let mut result = process.depot.borrow().catalog["floorPlan"].clone();
    result["content"][1]["data"] = FLOOR_PLAN.into();
    result
}

async fn count_stock(process: &Process, arguments: &Value, meta: &Value) -> ToolResult {
    let pace = arguments.get("millisecondsPerPart").map_or(Some(200), Value::as_u64);
    let pace = pace.filter(|pace| *pace <= 10_000);
    let pace = pace.ok_or("millisecondsPerPart must be a whole number from 0 to 10000.")?;
    let parts = process.depot.borrow().parts.each_ref().map(|part| (part.name, part.stock));
    let mut table = "| Part | In stock |\n|---|--:|\n".to_owned();
    for (done, (name, stock)) in (1..).zip(parts) {
        process.runtime.sleep(Duration::from_millis(pace)).await;
        let message = format!("Counted {stock} {name}s");
        log(process, if stock == 0 { "warning" } else { "info" }, &message);
        if let Some(token) = meta.get(meta::PROGRESS_TOKEN) {
            let progress = json!({
                "progressToken": token, "progress": done, "total": parts.len(), "message": message,
            });
            process.notify("progress", &progress);
        }
        table += &format!("| {name} | {stock} |\n");
    }
    Ok(text(&format!("## Stock count\n\n{table}")))
}

fn place_order(process: &Process, arguments: &Value) -> ToolResult {
    let customer = arguments["customer"].as_str().ok_or("customer must be a string.")?;
    let mut depot = process.depot.borrow_mut();
    let mut left = depot.parts.each_ref().map(|part| part.stock);
    let mut total = 0;
    for line in elements(&arguments["lines"]) {
        let at = depot.parts.iter().position(|part| line["part"] == part.name);
        let at = at.ok_or_else(|| format!("There is no part {}.", line["part"]))?;
        let quantity = line.get("quantity").map_or(Some(1), Value::as_u64);
        let quantity = quantity.ok_or("quantity must be a whole number.")?;
        let shortage = || format!("Only {} of {} are left.", left[at], line["part"]);
        left[at] = left[at].checked_sub(quantity).ok_or_else(shortage)?;
        total += quantity * depot.parts[at].cents;
    }
    if total == 0 {
        return Err("An order needs at least one part.".to_owned());
    }
    depot.parts.iter_mut().zip(left).for_each(|(part, left)| part.stock = left);
    let id = format!("A-{}", 1001 + depot.order_ids().count());
    let order = json!({
        "id": id, "customer": customer, "status": "open",
        "lines": arguments["lines"], "delivery": arguments["delivery"], "totalCents": total,
    });
    depot.catalog["orders"][&id] = order.clone();
    drop(depot);
    log(process, "notice", &format!("Placed {id}"));
    announce_update(process, STOCK);
    Ok(structured(order))
}

async fn cancel_order(process: &Process, arguments: &Value) -> ToolResult {
    let order = order_in(process, arguments)?;
    let mut question = process.depot.borrow().catalog["cancelForm"].clone();
    question["message"] = format!("Why is {} being cancelled?", string(&order["id"])).into();
    let answer = ask(process, "elicitation/create", &question).await?;
    if answer["action"] != "accept" {
        return Ok(text("The order stays as it is."));
    }
    log(process, "notice", &format!("Cancelled: {}", string(&answer["content"]["reason"])));
    change_status(process, arguments, "cancelled")
}

fn change_status(process: &Process, arguments: &Value, status: &str) -> ToolResult {
    let order = with(order_in(process, arguments)?, "status", status.into());
    let id = string(&arguments["id"]);
    process.depot.borrow_mut().catalog["orders"][id] = order.clone();
    announce_update(process, &format!("{ORDERS}{id}"));
    Ok(structured(order))
}

async fn draft_apology(process: &Process, arguments: &Value) -> ToolResult {
    let customer = order_in(process, arguments)?["customer"].take();
    let mut request =
        parsed(r#"{"messages":[{"role":"user","content":{"type":"text"}}],"maxTokens":200}"#);
    request["messages"][0]["content"]["text"] =
        format!("Apologise to {} for a late order, in two sentences.", string(&customer)).into();
    let answer = ask(process, "sampling/createMessage", &request).await?;
    Ok(text(&format!("Draft: {}", string(&answer["content"]["text"]))))
}

async fn choose_export_folder(process: &Process) -> ToolResult {
    let answer = ask(process, "roots/list", &parsed("{}")).await?;
    let root = answer["roots"][0]["uri"].as_str().ok_or("The client has no roots.")?;
    Ok(text(&format!("Reports would go to {root}. The demo writes nothing.")))
}

async fn ask(process: &Process, method: &str, params: &Value) -> ToolResult {
    let capability = method.split('/').next().unwrap_or_default();
    if process.depot.borrow().client.get(capability).is_none() {
        return Err(format!("This tool needs a client that supports {capability}."));
    }
    let answer = process.ask(method, params).await;
    if answer.is_null() { Err(format!("The client refused {method}.")) } else { Ok(answer) }
}

fn open_returns_desk(process: &Process) -> Value {
    let tool = process.depot.borrow().catalog["returnTool"].clone();
    process.depot.borrow_mut().offer(ItemKind::Tool, tool);
    process.notify("tools/list_changed", &parsed("{}"));
    text("The returns desk is open, and there is a new tool: return_order.")
}
