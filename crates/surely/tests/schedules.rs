//! `replay --schedule`, from a saved answer to its report.

mod support;

use serde_json::{Value, json};
use support::{Program, Ran, X86_64, surely};

/// Exits with 0 if its input is `a` and its thread has run by the end of its sleep.
const SOURCE: &str = "
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>
static volatile int done;
static void *work(void *unused) { done = 1; return unused; }
int main(void) { pthread_t thread; pthread_create(&thread, 0, work, 0); usleep(1000); return !done || getchar() != 'a'; }";

fn turns(turns: &[(usize, &str)]) -> Value {
    json!({"turns": Value::from_iter(turns.iter().map(|(thread, end)| json!({"thread": thread, "end": end})))})
}

fn replay(program: &Program, answer: &Value, options: &[&str]) -> Ran {
    let file = program.write("answer.json", answer.to_string().as_bytes());
    let mut command = surely(&["replay", "--goal", "exit:0", "--runs", "5", "--schedule", &file]);
    Ran::from(command.args(options).arg("--").arg(&program.path))
}

#[test]
fn a_saved_answer_gives_the_schedule_and_the_input() {
    let program = Program::from_source(SOURCE, X86_64, &["-pthread"]);
    let answer = json!({
        "format": 1,
        "trigger": {"input": "61"},
        "miss_schedule": turns(&[(0, "blocked"), (0, "ended")]),
        "hit_schedule": turns(&[(0, "blocked"), (1, "ended"), (0, "ended")]),
    });
    let missed = replay(&program, &answer, &[]);
    assert_eq!(missed.stdout, "0 of 5 runs reached the goal, under the schedule that misses it.\n");
    assert_eq!(missed.status, Some(0));
    let hit = replay(&program, &answer, &["--force", "hit", "--json"]).json();
    assert_eq!(
        hit,
        json!({"format": 1, "runs": 5, "hits": 5, "timeouts": 0, "forced": "hit", "departures": 0})
    );
    assert_eq!(
        replay(&program, &answer, &["--force", "hit", "--json", "--input", "/dev/null"]).json()["hits"],
        0
    );

    let departed = replay(&program, &json!({"format": 1, "hit_schedule": turns(&[(4, "ended")])}), &[]);
    assert!(departed.stdout.contains("5 of 5 runs departed from the schedule (in turn 1, thread 4"));
    assert_eq!(departed.status, Some(3));

    for (answer, cause) in
        [(json!({"format": 1}), "has no schedule"), (json!("text"), "not what --json prints")]
    {
        let refused = replay(&program, &answer, &[]);
        assert!(refused.status == Some(2) && refused.stderr.contains(cause), "{}", refused.stderr);
    }
}
