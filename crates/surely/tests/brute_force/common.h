// What a generated program can use, in both of its builds.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

// The optimiser cannot see into what is `SEALED`.
#ifdef __clang__
#define OPAQUE __attribute__((noinline))
#define SEALED __attribute__((noinline, optnone))
#else
#define OPAQUE __attribute__((noipa))
#define SEALED OPAQUE
#endif
// So in these, what C leaves undefined is what the processor does. clang still rewrites one that is static.
#define MAY_FAULT SEALED __attribute__((no_sanitize("undefined")))

typedef uint8_t u8;
typedef int8_t i8;
typedef uint16_t u16;
typedef int16_t i16;
typedef uint32_t u32;
typedef int32_t i32;
typedef uint64_t u64;
typedef int64_t i64;

static u8 input[INPUT_BYTES];
static const u8 constants[16] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 0, 7, 200, 255};
static struct tables {
    u32 words[8];
    i16 halves[8];
    u8 bytes[16];
    u64 wide;
    u32 *pointer;
} global, *volatile heap;

static void fill(struct tables *tables, u32 start) {
    for (u32 at = 0; at < 8; at++) {
        tables->words[at] = start + at;
        tables->halves[at] = start - 3 * at;
    }
    memcpy(tables->bytes, constants, 16);
    tables->wide = start;
    tables->pointer = tables->words;
}

static u32 peek(const u8 *bytes) {
    u32 word;
    memcpy(&word, bytes, 4);
    return word;
}

static void poke(u8 *bytes, u16 half) { memcpy(bytes, &half, 2); }

OPAQUE static u32 recurse(u32 levels, u32 value) {
    return levels ? recurse(levels - 1, value + 1) * 3 ^ levels : value;
}

MAY_FAULT void store(u32 *to, u32 value) { *to = value; }

MAY_FAULT u32 divide(u32 dividend, u32 divisor) {
#if defined __aarch64__ || defined __riscv
    if (!divisor) __builtin_trap(); // These processors let it pass.
#endif
    return dividend / divisor;
}

// A string of up to three characters, which may be a number.
static char *spell(char *text, u32 bits) {
    for (u32 at = 0; at < 3; at++, bits >>= 3) text[at] = "\0" "019 -ax"[bits & 7];
    text[3] = 0;
    return text;
}
#define TEXT(bits) spell((char[4]){0}, bits)

static u32 sign(int order) { return (order > 0) - (order < 0); }

static u32 position(const char *text, u32 bits) {
    const char *found = strchr(text, "019 -ax"[bits & 7]);
    return found ? found - text : 9;
}

static u32 copied(const char *text) {
    u8 copy[4] = {1, 2, 3, 4};
    strcpy((char *)copy, text);
    return peek(copy);
}

// Keeps a word in a block of the heap while that grows.
static u32 moved(u32 word, u32 words) {
    u32 *block = calloc(words + 1, 4);
    block[words] = word;
    block = realloc(block, 64);
    word = block[words] + block[0];
    free(block);
    return word;
}
