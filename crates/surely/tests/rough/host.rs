//! A program under analysis does nothing to the host.

use std::path::Path;
use std::process::Command;

use crate::{capped, scenes};

#[test]
fn what_a_real_run_does_to_a_file_an_analysis_does_not() {
    let program = scenes();
    let path = program.path.to_str().unwrap();
    for scene in ["delete", "overwrite", "fork", "execute", "listen"] {
        let file = program.write(scene, b"old");
        let is_untouched = || {
            std::fs::read(&file).is_ok_and(|bytes| bytes == b"old")
                && !Path::new(&format!("{file}.socket")).exists()
        };
        let (ran, _) = capped(&["check", "--goal", "bug", "--", path, scene, &file]);
        assert!(matches!(ran.status, Some(0 | 3)) && is_untouched(), "{scene}: {ran:?}");

        // Its output ends only when a forked child has gone too.
        Command::new(path).args([scene, &file]).output().unwrap();
        assert!(!is_untouched(), "{scene} does nothing even for real");
    }
}
