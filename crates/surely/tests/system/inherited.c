// Exits with a digest of what it has inherited.
#define _GNU_SOURCE
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

int main(void) {
    cpu_set_t set;
    struct rlimit stack;
    int descriptors = 0;
    sched_getaffinity(0, sizeof set, &set);
    getrlimit(RLIMIT_STACK, &stack);
    // Up to the highest number, since whatever runs the tests may leave some open.
    for (int next; descriptors < 100 && (next = open("/dev/null", O_RDONLY)) >= 0;) descriptors = next;
    int ignored = (signal(SIGHUP, SIG_DFL) == SIG_IGN) + 2 * (signal(SIGINT, SIG_DFL) == SIG_IGN);
    void *mapping = mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int is_below = (uintptr_t)mapping < (uintptr_t)main;
    return (descriptors + 3 * CPU_COUNT(&set) + 5 * ignored + 7 * is_below + umask(0) + (stack.rlim_cur >> 20)) % 256;
}
