// goal: exit:0
// input: none
// verdict: robust
// A child that waits for ever ends by the signal.
#include "case.h"
#include <signal.h>
#include <sys/wait.h>

int main(void) {
    int status;
    pid_t child = fork();
    if (!child) for (;;) pause();
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    return !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL;
}
