//! What an app has asked for or run into, shown below it. Nothing opens or saves without a click.

use leptos::prelude::*;

use crate::content::block::{Block, Body};
use crate::content::text::clipped;
use crate::ui::content::visible;
use crate::ui::widgets::{download, or_toast};

const MOST_SHOWN: usize = 6;
const TEXT_BYTES: usize = 400;

#[derive(Clone, PartialEq)]
pub enum Notice {
    /// What a host with a model would pass on, under a label.
    Said(&'static str, String),
    /// An http or https URL.
    Link(String),
    File(Block),
    Problem(String),
}

impl Notice {
    pub fn add_to(self, shown: &mut Vec<Self>) {
        shown.retain(|other| match (other, &self) {
            (Self::Said(old, _), Self::Said(new, _)) => old != new,
            _ => *other != self,
        });
        if shown.len() == MOST_SHOWN {
            shown.remove(0);
        }
        shown.push(self);
    }

    pub fn view(self) -> AnyView {
        let short = |text: &str| visible(&clipped(text, TEXT_BYTES));
        let is_problem = matches!(self, Self::Problem(_));
        let (label, rest) = match self {
            Self::Said(label, text) => (label, short(&text)),
            Self::Problem(text) => ("Problem:", short(&text)),
            Self::Link(url) => {
                let text = short(&url);
                let link =
                    view! { <a href=url target="_blank" rel="noopener noreferrer">{text}</a> };
                ("The app asks to open", link.into_any())
            }
            Self::File(Block { body: Body::Link { .. }, uri, .. }) => {
                ("The app offers the resource", short(&uri.unwrap_or_default()))
            }
            Self::File(file) => {
                let name = file.file_name();
                let button =
                    view! { <button class="link" on:click=move |_| save(&file)>{name}</button> };
                ("The app offers the file", button.into_any())
            }
        };
        view! { <p class="notice" class:warning=is_problem><strong>{label}</strong> " " {rest}</p> }
            .into_any()
    }
}

fn save(file: &Block) {
    let bytes = match &file.body {
        Body::Text(text) => Some(text.as_bytes().to_vec()),
        Body::Binary(_, blob) => blob.decode().ok(),
        Body::Link { .. } | Body::Other(_) => None,
    };
    if let Some(bytes) = or_toast(bytes.ok_or("The file has no text and no valid blob.")) {
        // Under its own type, HTML could be opened with the page's origin.
        download(&file.file_name(), "application/octet-stream", &bytes);
    }
}
