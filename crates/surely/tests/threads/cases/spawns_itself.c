// goal: exit:0
// input: none
// verdict: robust
// only: x86-64 musl
// A spawned program answers through a redirected descriptor, and a missing one is an error.
#include "case.h"
#include <errno.h>
#include <spawn.h>
#include <sys/wait.h>

int main(int count, char **arguments) {
    if (count > 1) return write(1, arguments[1], 1) + 4;
    char *line[] = {arguments[0], "y", NULL}, *nothing[] = {NULL}, answer = 0;
    posix_spawn_file_actions_t actions;
    int ends[2], status;
    pid_t child;
    if (posix_spawn(&child, "/no/such/program", NULL, NULL, line, nothing) != ENOENT) return 1;
    pipe(ends);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], 1);
    if (posix_spawn(&child, arguments[0], &actions, NULL, line, nothing)) return 2;
    read(ends[0], &answer, 1);
    waitpid(child, &status, 0);
    return answer != 'y' || WEXITSTATUS(status) != 5;
}
