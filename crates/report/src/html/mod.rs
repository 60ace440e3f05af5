//! The web page: one file that holds a style sheet, a script, and the data that the script draws.
//!
//! The program's text gets into the page only as JSON, and from there only into text nodes. The page's
//! security policy makes the browser refuse any other way, and any request.

mod data;
mod quotes;

use surely_model::crash::Campaign;

use crate::{SourceRoots, table};

/// The campaign as a page that needs no other file. It quotes the lines that crashes and luck are at, from
/// those files that `sources` allows.
pub fn html(campaign: &Campaign, sources: &SourceRoots) -> String {
    format!(
        include_str!("page.html"),
        style = include_str!("page.css"),
        script = include_str!("page.js"),
        // With no `<` in it, nothing in the data can end its element.
        data = data::of(campaign, sources).to_string().replace('<', "\\u003c"),
        table = table(campaign).replace('&', "&amp;").replace('<', "&lt;"),
    )
}
