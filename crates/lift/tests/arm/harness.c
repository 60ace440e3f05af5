/* Runs instructions on given states, and reports the state at the first signal.
 * The input is the contents of memory, and then cases. Keep the layouts in step with qemu.rs. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { RESERVED = 0x1c000000, RESERVED_SIZE = 0x8000000, CODE = 0x20000000, DATA = 0x20003000 };
enum { AREA = 0x3000, START = 0x1800, CODE_SIZE = 128, THREAD_POINTER = 0x12345678 };

struct state {
    uint32_t general[16], cpsr, vector[64], fpscr;
};

static uint32_t pristine[AREA / 4];
static uintptr_t own_thread_pointer;
static int has_started;

static void set_thread_pointer(uintptr_t value) {
    register uintptr_t r0 __asm__("r0") = value, r7 __asm__("r7") = 0xf0005;
    __asm__ volatile("svc 0" : "+r"(r0) : "r"(r7) : "memory");
}

static void put(uint32_t word) { fwrite(&word, 4, 1, stdout); }

/* Lists the words that changed, and restores them. */
static void report_data(void) {
    uint32_t *data = (uint32_t *)DATA;
    for (int index = 0; index < AREA / 4; index++) {
        if (data[index] != pristine[index]) {
            put((uintptr_t)&data[index]);
            put(data[index]);
            data[index] = pristine[index];
        }
    }
    put(0);
}

/* Each signal ends one case, and the return from it starts the next. */
static void on_signal(int signal, siginfo_t *info, void *argument) {
    (void)info;
    /* A case may have turned on short vectors, with which floating-point instructions trap. */
    __asm__ volatile("vmsr fpscr, %0" : : "r"(0));
    set_thread_pointer(own_thread_pointer);
    ucontext_t *context = argument;
    /* The frame has the general registers and cpsr in a row, and the unit's after a header of two words. */
    void *general = (char *)&context->uc_mcontext + 3 * 4, *vector = &context->uc_regspace[2];
    struct state state;
    if (has_started) {
        put(signal);
        fwrite(general, 4, 17, stdout);
        fwrite(vector, 4, 65, stdout);
        report_data();
    }
    has_started = 1;
    char code[CODE_SIZE], *start = (char *)CODE + START;
    if (fread(&state, sizeof state, 1, stdin) != 1 || fread(code, sizeof code, 1, stdin) != 1) exit(0);
    if (memcmp(start, code, sizeof code) != 0) {
        memcpy(start, code, sizeof code);
        __builtin___clear_cache(start, start + sizeof code);
    }
    memcpy(general, &state, 4 * 17);
    memcpy(vector, state.vector, 4 * 65);
    __asm__ volatile("clrex");
    set_thread_pointer(THREAD_POINTER);
}

int main(void) {
    static char stack[1 << 16];
    alarm(300);
    own_thread_pointer = (uintptr_t)__builtin_thread_pointer();
    if (mmap((void *)RESERVED, RESERVED_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED
        || mprotect((void *)CODE, AREA, PROT_READ | PROT_WRITE | PROT_EXEC)
        || mprotect((void *)DATA, AREA, PROT_READ | PROT_WRITE))
        return 1;
    static char contents[2 * AREA];
    if (fread(contents, sizeof contents, 1, stdin) != 1) return 1;
    memcpy((void *)CODE, contents, sizeof contents);
    memcpy(pristine, (void *)DATA, AREA);

    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    struct sigaction action = {.sa_sigaction = on_signal, .sa_flags = SA_SIGINFO | SA_ONSTACK};
    int signals[] = {SIGILL, SIGTRAP, SIGBUS, SIGSEGV};
    for (int index = 0; index < 4; index++) sigaction(signals[index], &action, NULL);
    raise(SIGILL);
    return 1;
}
