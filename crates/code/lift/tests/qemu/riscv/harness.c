/* A state is pc, x1 to x31, f0 to f31 and fcsr. */
#define _GNU_SOURCE
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

enum { WORDS = 65 };

static uint64_t own_pointers[2] __attribute__((used));

__attribute__((constructor)) static void remember_pointers(void) {
    __asm__ volatile("sd gp, 0(%0); sd tp, 8(%0)" : : "r"(own_pointers) : "memory");
}

#define HAS_ON_ENTRY
static void on_entry(void) {
    __asm__ volatile(".option push; .option norelax; lla t0, own_pointers; ld gp, 0(t0); ld tp, 8(t0); .option pop"
                     : : : "t0", "memory");
}

static void save(const ucontext_t *context, uint64_t state[WORDS]) {
    memcpy(state, context->uc_mcontext.__gregs, 32 * 8);
    memcpy(state + 32, context->uc_mcontext.__fpregs.__d.__f, 32 * 8);
    state[64] = context->uc_mcontext.__fpregs.__d.__fcsr;
}

static void restore(ucontext_t *context, const uint64_t state[WORDS]) {
    memcpy(context->uc_mcontext.__gregs, state, 32 * 8);
    memcpy(context->uc_mcontext.__fpregs.__d.__f, state + 32, 32 * 8);
    context->uc_mcontext.__fpregs.__d.__fcsr = state[64];
    /* Drops any reservation. */
    uint32_t unused;
    __asm__ volatile("sc.w zero, zero, (%0)" : : "r"(&unused) : "memory");
}

#include "../harness.h"
