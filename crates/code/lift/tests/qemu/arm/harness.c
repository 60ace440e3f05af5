/* A state is r0 to r15, cpsr, d0 to d31, fpscr, the thread pointer, and the control word that fpscr implies. */
#define _GNU_SOURCE
#include <stdint.h>
#include <string.h>
#include <ucontext.h>

enum { CPSR = 16, VECTOR = 17, FPSCR = 49, THREAD_POINTER = 50, CONTROL = 51, WORDS = 52 };

static uintptr_t own_thread_pointer, given_thread_pointer;

__attribute__((constructor)) static void remember_thread_pointer(void) {
    own_thread_pointer = (uintptr_t)__builtin_thread_pointer();
}

static void set_thread_pointer(uintptr_t value) {
    register uintptr_t r0 __asm__("r0") = value, r7 __asm__("r7") = 0xf0005;
    __asm__ volatile("svc 0" : "+r"(r0) : "r"(r7) : "memory");
}

#define HAS_ON_ENTRY
static void on_entry(void) {
    /* A case may have turned on short vectors, with which floating-point instructions trap. */
    __asm__ volatile("vmsr fpscr, %0" : : "r"(0));
    set_thread_pointer(own_thread_pointer);
}

/* The frame has the general registers and cpsr in a row, and the unit's after a header of two words. */
static void save(const ucontext_t *context, uint64_t state[WORDS]) {
    uint32_t general[CPSR + 1];
    memcpy(general, (char *)&context->uc_mcontext + 3 * 4, sizeof general);
    for (int index = 0; index <= CPSR; index++) state[index] = general[index];
    memcpy(state + VECTOR, &context->uc_regspace[2], 32 * 8 + 4);
    state[THREAD_POINTER] = given_thread_pointer;
    uint32_t fpscr = state[FPSCR];
    state[CONTROL] = (uint8_t[]){0, 3, 2, 1}[fpscr >> 22 & 3] | (fpscr >> 25 & 1) << 3 | (fpscr >> 24 & 1) * 0x6000;
}

static void restore(ucontext_t *context, const uint64_t state[WORDS]) {
    uint32_t general[CPSR + 1];
    for (int index = 0; index <= CPSR; index++) general[index] = state[index];
    memcpy((char *)&context->uc_mcontext + 3 * 4, general, sizeof general);
    memcpy(&context->uc_regspace[2], state + VECTOR, 32 * 8 + 4);
    __asm__ volatile("clrex");
    set_thread_pointer(given_thread_pointer = state[THREAD_POINTER]);
}

#include "../harness.h"
