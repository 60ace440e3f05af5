/* Runs instructions on given states, and reports the state at the first signal.
 * The input is the contents of memory, and then cases. Keep the layouts in step with target.rs.
 *
 * An architecture's harness.c first defines WORDS, `save` and `restore`. If cases change something that
 * the C library needs, it also defines HAS_ON_ENTRY and `on_entry`, which puts that back. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RESERVED = 0x1c000000, RESERVED_SIZE = 0x8000000, CODE = 0x20000000, DATA = 0x20003000 };
enum { AREA = 0x3000, START = 0x1800, CODE_SIZE = 128, STACK_SIZE = 0x10000 };

static uint64_t pristine[AREA / 8];
static int has_started;

static void put(uint64_t word) { fwrite(&word, 8, 1, stdout); }

/* Lists the words that changed, and restores them. */
static void report_data(void) {
    uint64_t *data = (uint64_t *)DATA;
    for (int first = 0; first < AREA / 8; first += 16) {
        uint64_t changes = 0;
#pragma GCC unroll 16
        for (int index = first; index < first + 16; index++) changes |= data[index] ^ pristine[index];
        for (int index = first; changes && index < first + 16; index++) {
            if (data[index] == pristine[index]) continue;
            put((uintptr_t)&data[index]);
            put(data[index]);
            data[index] = pristine[index];
        }
    }
    put(0);
}

/* Each signal ends one case, and the return from it starts the next. */
static void on_signal(int signal, siginfo_t *info, void *context) {
    (void)info;
#ifdef HAS_ON_ENTRY
    on_entry();
#endif
    uint64_t state[WORDS] = {0};
    if (has_started) {
        save(context, state);
        put(signal);
        fwrite(state, sizeof state, 1, stdout);
        report_data();
    }
    has_started = 1;
    char code[CODE_SIZE], *start = (char *)CODE + START;
    if (fread(state, sizeof state, 1, stdin) != 1 || fread(code, sizeof code, 1, stdin) != 1) exit(0);
    if (memcmp(start, code, sizeof code) != 0) {
        memcpy(start, code, sizeof code);
        __builtin___clear_cache(start, start + sizeof code);
    }
    restore(context, state);
}

int main(void) {
    static char contents[2 * AREA];
    alarm(300);
    if (mmap((void *)RESERVED, RESERVED_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED
        || mprotect((void *)CODE, AREA, PROT_READ | PROT_WRITE | PROT_EXEC)
        || mprotect((void *)DATA, AREA, PROT_READ | PROT_WRITE)
        || fread(contents, sizeof contents, 1, stdin) != 1)
        return 1;
    memcpy((void *)CODE, contents, sizeof contents);
    memcpy(pristine, (void *)DATA, AREA);

    /* At a high address, since a case whose stack pointer is near this stack's bottom would be fatal. */
    void *stack = mmap(NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (stack == MAP_FAILED || sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = STACK_SIZE}, NULL)) return 1;
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    int signals[] = {SIGILL, SIGTRAP, SIGBUS, SIGSEGV};
    for (int index = 0; index < 4; index++) sigaction(signals[index], &action, NULL);
    raise(SIGILL);
    return 1;
}
