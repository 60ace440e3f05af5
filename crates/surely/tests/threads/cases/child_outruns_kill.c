// goal: exit:0
// input: none
// verdict: fragile
// luck: schedule
// The child may have exited before the signal.
#include "case.h"
#include <signal.h>
#include <sys/wait.h>

int main(void) {
    int status;
    pid_t child = fork();
    if (!child) _exit(0);
    kill(child, SIGKILL);
    waitpid(child, &status, 0);
    return !WIFSIGNALED(status) || WTERMSIG(status) != SIGKILL;
}
