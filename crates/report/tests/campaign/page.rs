//! The page, as a reader works it in Chromium.

use std::path::Path;

use serde_json::json;
use surely_report::html;

use crate::browser::Browser;
use crate::sample::{Project, campaign};

/// Starting the browser is the slow part, so all the checks share one.
#[test]
fn works_in_chromium() {
    let (browser, project) = (Browser::start(), Project::new());
    let open = |campaign| browser.open(&html(&campaign, &project.sources()));

    open(project.campaign());
    ranks_groups_and_draws_their_odds(&browser);
    explains_a_lucky_crash(&browser);
    shows_the_chosen_input(&browser);
    filters_and_sorts(&browser);
    follows_the_theme(&browser);
    fits_a_phone(&browser);

    open(project.overflow_campaign());
    tells_the_story_of_an_overflow(&browser);

    open(project.hostile_campaign());
    keeps_foreign_text_as_text(&browser);

    let large = html(&project.large_campaign(), &project.sources());
    assert!(large.len() < 6 << 20, "the page has {} bytes", large.len());
    browser.open(&large);
    draws_a_large_campaign_in_pieces(&browser);

    open(campaign(Path::new("found"), []));
    assert_eq!(browser.texts("h1"), ["0 inputs in 0 groups"]);
    assert_eq!(browser.complaints(), json!([]));

    browser.emulate("setScriptExecutionDisabled", json!({ "value": true }));
    open(project.hostile_campaign());
    assert!(browser.texts("#plain")[0].contains("</pre><!--<img src=x"), "no table stands in for the script");
}

fn ranks_groups_and_draws_their_odds(browser: &Browser) {
    let kinds =
        ["division fault", "abort", "null read", "use after free (read)", "no crash found", "no crash"];
    assert_eq!(browser.texts(".headline b"), kinds);
    let widths = browser.each(".low", "Math.round(100 * it.offsetWidth / it.parentNode.offsetWidth)");
    assert_eq!(widths, json!([100, 100, 0, 0, 0, 0]));
    assert_eq!(browser.texts(".odds.fragile"), ["nominal"]);
    assert_eq!(browser.texts(".group:last-child .disagreement"), ["real runs disagree"]);
}

fn explains_a_lucky_crash(browser: &Browser) {
    browser.click(".group:nth-child(3) summary");
    let marked = [
        "2    int shard = getpid() % 2;◂ luck enters: pid",
        "4    if (shard == 0 && record->size < 8)◂ pid decides",
        "5        return table->size;◂ null read",
    ];
    assert_eq!(browser.texts(".marked"), marked);
    assert_eq!(browser.texts("figcaption"), ["parse.c"]);
    assert_eq!(browser.texts(".luck dd")[0], "pid % 2 == 0");
    assert_eq!(browser.texts(".stack li"), ["parseparse.c:5", "mainparse.c:10"]);
    assert_eq!(
        browser.texts(".dump")[0],
        "0000  52 45 43 00 07 3c 62 3e  72 65 63 6f 72 64 20 33  REC..<b>record 3\n"
    );
    assert_eq!(browser.texts("mark"), ["01", "34", ".", "4"]);
}

fn tells_the_story_of_an_overflow(browser: &Browser) {
    assert_eq!(browser.texts(".stakes"), ["survived · reach 100 B · 20/20 runs"]);
    assert!(browser.texts(".headline")[0].starts_with("new"));
    let facts = browser.texts(".origin dd");
    let access = "4 bytes at offset 20 of a block, which has 16 bytes";
    assert_eq!(facts[..3], [access, "main (parse.c:10)", "offsets from 0 to 115"]);
    assert_eq!(browser.texts(".origin dt")[3], "shipped build");
    assert_eq!(browser.texts("mark.deciding"), ["07", "."]);
    assert!(browser.texts(".body")[0].contains("Minimised, 3 bytes"));
    assert!(browser.texts(".gone li")[0].starts_with("fixed division fault"));
}

fn shows_the_chosen_input(browser: &Browser) {
    browser.click(".group:first-child summary");
    browser.click(".input:last-child");
    let body = &browser.texts(".body")[0];
    assert!(body.contains("10% to 30%, with 99.99% confidence") && body.contains("record 4"), "{body}");
}

fn filters_and_sorts(browser: &Browser) {
    let numbers = || browser.texts(".number").concat();
    browser.click("#ranks .fragile");
    assert_eq!(
        (numbers(), browser.texts("#status")),
        ("13".into(), vec!["2 of 8 inputs, in 2 groups".into()])
    );
    browser.click("#ranks .fragile");
    for (words, expected) in
        [("PID parse", "3"), ("000002", "2"), ("disagree", "6"), ("zebra", ""), ("", "123456")]
    {
        browser.retype("#filter", words);
        assert_eq!(numbers(), expected, "filtered by {words}");
    }
    for (order, expected) in [("kind", "216534"), ("place", "431256"), ("rank", "123456")] {
        browser.click(&format!("option[value={order}]"));
        assert_eq!(numbers(), expected, "sorted by {order}");
    }
}

fn follows_the_theme(browser: &Browser) {
    let is_dark =
        || browser.each("body", "getComputedStyle(it).backgroundColor.match(/\\d+/)[0] < 128")[0] == true;
    for (scheme, expected) in [("dark", true), ("light", false)] {
        browser.emulate(
            "setEmulatedMedia",
            json!({ "features": [{ "name": "prefers-color-scheme", "value": scheme }] }),
        );
        browser.reload();
        assert_eq!(is_dark(), expected);
        browser.click("#theme");
        assert_eq!(is_dark(), !expected);
    }
}

fn fits_a_phone(browser: &Browser) {
    let phone = json!({ "width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": false });
    browser.emulate("setDeviceMetricsOverride", phone);
    browser.click(".group:nth-child(3) summary");
    assert_eq!(browser.each("html, #groups", "it.scrollWidth <= it.clientWidth"), json!([true, true]));
    browser.emulate("clearDeviceMetricsOverride", json!({}));
}

fn keeps_foreign_text_as_text(browser: &Browser) {
    let shown = r"</script></pre><!--<img src=x onerror=document.title='owned'>&amp;[a](javascript:b){0}\u{1b}[2J\u{202e}";
    for place in [
        "title",
        "#subject",
        ".headline",
        ".marked",
        ".luck dd",
        ".origin dd",
        ".stack li",
        "ul li",
        "p.disagreement",
    ] {
        assert!(browser.texts(place)[0].contains(shown), "{place} holds {:?}", browser.texts(place));
    }
    assert_eq!(browser.each("img, a, script", "it.tagName"), json!(["SCRIPT", "SCRIPT"]));
    assert!(browser.texts("main")[0].chars().all(|it| it == '\n' || !(it.is_control() || it == '\u{202e}')));
}

fn draws_a_large_campaign_in_pieces(browser: &Browser) {
    assert_eq!(browser.texts("h1"), ["10,000 inputs in 501 groups"]);
    browser.click(".group:first-child summary");
    assert_eq!((browser.texts(".number").len(), browser.texts(".input").len()), (100, 50));
    browser.click("#groups > .more");
    assert_eq!(browser.texts(".number").last().unwrap(), "200");
    browser.retype("#filter", "009999");
    assert_eq!(browser.texts(".number"), ["501"]);
    assert!(browser.texts(".body")[0].contains("more bytes in the file"));
}
