//! A chart of what each tool's definition takes from a model's context.

use leptos::prelude::*;

use super::AuditState;
use crate::protocol::item::ItemKind;
use crate::ui::format;
use crate::ui::widgets::{Empty, VirtualList};

#[component]
pub fn Costs(audit: AuditState) -> impl IntoView {
    move || {
        let report = audit.report.get()?;
        let Some(most) = report.costs.first().map(|cost| cost.tokens.max(1)) else {
            let empty =
                view! { <Empty title="No tools">"Only tools are sent with every message."</Empty> };
            return Some(empty.into_any());
        };
        let (count, total) =
            (report.costs.len(), report.costs.iter().map(|it| it.tokens).sum::<usize>());
        let summary = format!(
            "About {} for {}",
            format::plural(total, "token"),
            format::plural(count, "tool")
        );
        let row = move |index: usize| {
            let Some(cost) = report.costs.get(index).cloned() else { return ().into_any() };
            let share = |whole: usize| {
                format!("{}%", (cost.tokens as u64 * 100).div_ceil(whole.max(1) as u64))
            };
            let (width, of_all, name) = (share(most), share(total), format::name(&cost.name));
            let open = move |_| audit.connection.show_item(ItemKind::Tool, &cost.name);
            view! {
                <button class="link mono audit-cost-name" on:click=open><span class="truncate">{name}</span></button>
                <span class="audit-cost-number">{format::count(cost.tokens)}</span>
                <span class="audit-cost-number muted">{of_all}</span>
                <span class="grow"><span class="audit-cost-bar" style=("width", width) /></span>
            }
            .into_any()
        };
        let chart = view! {
            <p class="audit-cost-summary">
                <strong>{summary}</strong>
                <span class="muted">
                    ", sent with every message. The estimate counts name, description and input schema, "
                    "at four ASCII characters or one Chinese character to a token."
                </span>
            </p>
            <VirtualList label="Estimated tokens by tool" count=count row plain=true />
        };
        Some(chart.into_any())
    }
}
