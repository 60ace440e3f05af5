//! A program under analysis does nothing to the host, and the host's limits do not hang an analysis.

use std::path::Path;
use std::process::Command;

use crate::support::{Program, Ran, X86_64};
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

#[test]
fn a_search_does_without_the_threads_that_it_cannot_start() {
    let refusal = "#define _GNU_SOURCE
        #include <dlfcn.h>
        #include <errno.h>
        #include <stdlib.h>
        int pthread_create(void *a, void *b, void *c, void *d) {
            static int started;
            int (*real)(void *, void *, void *, void *) = dlsym(RTLD_NEXT, \"pthread_create\");
            return __sync_add_and_fetch(&started, 1) > atoi(getenv(\"THREADS\")) ? EAGAIN : real(a, b, c, d);
        }";
    let many_paths = "#include <stdlib.h>
        #include <unistd.h>
        int main(void) {
            unsigned char input[7] = {0};
            read(0, input, sizeof input);
            for (int i = 0; i < sizeof input; i++) {
                if (input[i] < 50) malloc(8);
                else if (input[i] < 100) malloc(40);
                else malloc(100);
            }
        }";
    let library = Program::from_source(refusal, X86_64, &["-shared", "-fPIC"]);
    let program = Program::from_source(many_paths, X86_64, &["-O0"]);
    for threads in ["2", "5"] {
        let mut command =
            program.command(&["reach", "--json", "--goal", "exit:1", "--size", "7", "--jobs", "2"]);
        let ran = Ran::from(command.env("LD_PRELOAD", &library.path).env("THREADS", threads));
        assert_eq!(ran.json()["verdict"], "unreachable", "with {threads} threads: {}", ran.stderr);
    }
}
