//! Of the environment, only the time zone and the locale are luck.

use crate::{compile, expect, judge};

#[test]
fn only_the_time_zone_and_the_locale_vary() {
    let program = compile("environment.c", &[]);
    for part in ["zone", "locale"] {
        expect(&judge(&program, &[], &[part]), 1, &["fragile env: program"]);
        expect(&judge(&program, &["--pin", "env=unset"], &[part]), 0, &["robust: program"]);
    }
    expect(&judge(&program, &["--env", "TZ=UTC0"], &["zone"]), 0, &["robust: program"]);
    for part in ["HOME", "all"] {
        expect(&judge(&program, &[], &[part]), 0, &["robust: program"]);
    }
    expect(&judge(&program, &["--uncontrolled", "env"], &["HOME"]), 1, &["fragile env: program"]);
}
