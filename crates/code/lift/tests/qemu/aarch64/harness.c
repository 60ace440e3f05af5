/* A state is x0 to x30, sp, pc, pstate, fpsr with fpcr above it, v0 to v31 and the thread pointer. */
#define _GNU_SOURCE
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

enum { STATUS = 34, THREAD_POINTER = 99, WORDS = 100 };

static uint64_t own_thread_pointer, last_thread_pointer;

__attribute__((constructor)) static void remember_thread_pointer(void) {
    own_thread_pointer = (uintptr_t)__builtin_thread_pointer();
}

static uint64_t swap_thread_pointer(uint64_t next) {
    uint64_t last;
    __asm__ volatile("mrs %0, tpidr_el0; msr tpidr_el0, %1" : "=&r"(last) : "r"(next) : "memory");
    return last;
}

#define HAS_ON_ENTRY
static void on_entry(void) { last_thread_pointer = swap_thread_pointer(own_thread_pointer); }

/* The frame has the general registers, sp, pc and pstate in a row, and the unit's after a header. */
enum { GENERAL_SIZE = 8 * STATUS, HEADER_SIZE = 8, UNIT_SIZE = 8 * (THREAD_POINTER - STATUS) };

static void save(const ucontext_t *context, uint64_t state[WORDS]) {
    memcpy(state, (char *)&context->uc_mcontext + 8, GENERAL_SIZE);
    memcpy(state + STATUS, context->uc_mcontext.__reserved + HEADER_SIZE, UNIT_SIZE);
    state[THREAD_POINTER] = last_thread_pointer;
}

static void restore(ucontext_t *context, const uint64_t state[WORDS]) {
    memcpy((char *)&context->uc_mcontext + 8, state, GENERAL_SIZE);
    memcpy(context->uc_mcontext.__reserved + HEADER_SIZE, state + STATUS, UNIT_SIZE);
    swap_thread_pointer(state[THREAD_POINTER]);
}

#include "../harness.h"
