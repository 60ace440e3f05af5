// Makes a generated program its own oracle. For each input, and within that for each luck, it prints
// whether the run called `bug`, its exit status or -1 for a crash, a hash of the blocks it entered, and
// whether it broke a premise before it called `bug`, and at all.
#include <signal.h>

#define STEP() (path = path * 1000003 + __LINE__)

static volatile u32 luck, path, called_bug, broke_before_bug, broke;
static volatile int ending;
static sigjmp_buf ended;
static u32 program(void);

static void bug(void) { called_bug = 1; }

static void premise(u32 holds) {
    broke |= !holds;
    broke_before_bug |= !holds && !called_bug;
}

static void leave(u32 status) {
    ending = status & 255;
    siglongjmp(ended, 1);
}

static void crashed(int signal) { siglongjmp(ended, 1); }

static void run(void) {
    ending = -1;
    path = called_bug = broke_before_bug = broke = 0;
    if (!sigsetjmp(ended, 0)) leave(program());
    printf("%u %d %u %u %u\n", called_bug, ending, path, broke_before_bug, broke);
}

int main(void) {
    int signals[] = {SIGSEGV, SIGFPE, SIGILL, SIGABRT};
    struct sigaction action = {.sa_handler = crashed, .sa_flags = SA_NODEFER};
    for (size_t at = 0; at < sizeof signals / sizeof *signals; at++) sigaction(signals[at], &action, 0);
    heap = malloc(sizeof *heap);
    for (u32 bits = 0; bits < 1 << INPUT_BYTES * INPUT_BITS; bits++) {
        for (u32 at = 0; at < INPUT_BYTES; at++) input[at] = bits >> at * INPUT_BITS;
        for (luck = 0; luck < 1 << LUCK_BITS; luck++) run();
    }
}
