// What a generated program can use, in both of its builds. What is inline costs no time unless it is used.
#include <ctype.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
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

static inline void fill(struct tables *tables, u32 start) {
    for (u32 at = 0; at < 8; at++) {
        tables->words[at] = start + at;
        tables->halves[at] = start - 3 * at;
    }
    memcpy(tables->bytes, constants, 16);
    tables->wide = start;
    tables->pointer = tables->words;
}

static inline u32 peek(const u8 *bytes) {
    u32 word;
    memcpy(&word, bytes, 4);
    return word;
}

static inline void poke(u8 *bytes, u16 half) { memcpy(bytes, &half, 2); }

OPAQUE static inline u32 recurse(u32 levels, u32 value) {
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
static inline char *spell(char *text, u32 bits) {
    for (u32 at = 0; at < 3; at++, bits >>= 3) text[at] = "\0" "019 -ax"[bits & 7];
    text[3] = 0;
    return text;
}
#define TEXT(bits) spell((char[4]){0}, bits)

static inline u32 sign(int order) { return (order > 0) - (order < 0); }

static inline u32 position(const char *text, u32 bits) {
    const char *found = strchr(text, "019 -ax"[bits & 7]);
    return found ? found - text : 9;
}

static inline u32 copied(const char *text) {
    u8 copy[4] = {1, 2, 3, 4};
    strcpy((char *)copy, text);
    return peek(copy);
}

// Keeps a word in a block of the heap while that grows.
static inline u32 moved(u32 word, u32 words) {
    u32 *block = calloc(words + 1, 4);
    block[words] = word;
    block = realloc(block, 64);
    word = block[words] + block[0];
    free(block);
    return word;
}

static inline u32 padded(const char *text, u32 most) {
    char copy[8] = "zzzz";
    strncpy(copy, text, most);
    strncat(copy, "b", most);
    return peek((u8 *)copy);
}

static inline u32 found_at(const u8 *bytes, u32 byte, u32 count) {
    const u8 *found = memchr(bytes, byte, count);
    return found ? found - bytes : 99;
}

static inline u32 scanned(const char *text) {
    int number = 7;
    char rest = 1;
    int fields = sscanf(text, "%d%c", &number, &rest);
    return number + 256 * rest + 65536 * fields;
}

static inline u32 printed(u32 number) {
    char text[8] = "";
    return snprintf(text, sizeof text, "%u", number) + text[0];
}

// Compilers give this vector instructions.
OPAQUE static inline u32 total(struct tables *tables, u32 step) {
    u32 sum = 0;
    for (u32 at = 0; at < 8; at++) sum += (tables->words[at] += step) ^ tables->halves[at];
    return sum;
}

OPAQUE static inline u32 nth(u32 skipped, ...) {
    va_list rest;
    va_start(rest, skipped);
    while (skipped--) va_arg(rest, u64);
    u64 value = va_arg(rest, u64);
    va_end(rest);
    return value ^ value >> 32;
}

struct fields { u32 low : 3; i32 middle : 7; u32 high : 13; u8 byte; u64 wide; };
OPAQUE static inline struct fields turned(struct fields from) {
    return (struct fields){from.middle, from.high, from.byte, from.wide, from.low};
}
static inline u32 through_fields(u32 first, u32 second) {
    struct fields to = turned((struct fields){first, first, second, second, first});
    return to.low + to.middle + to.high + to.byte + to.wide;
}

OPAQUE static inline u32 through_array(u32 last, u32 value) {
    volatile u32 array[4 * last + 1];
    array[4 * last] = value;
    array[0] = last;
    return array[4 * last];
}

static jmp_buf landing;
OPAQUE static inline void jump_if(u32 condition) { if (condition) longjmp(landing, 1); }
// With -fno-builtin, clang would end the frame that `setjmp` saved with a tail call.
SEALED static inline u32 jumped(u32 condition) {
    if (setjmp(landing)) return 5;
    jump_if(condition);
    return 6;
}

static inline int by_value(const void *left, const void *right) { return *(u8 *)left - *(u8 *)right; }
static inline u32 median(u32 bits) {
    u8 bytes[] = {bits & 3, 2, bits >> 2 & 3};
    qsort(bytes, 3, 1, by_value);
    return bytes[1];
}

static inline u32 overflows(i32 left, i32 right) {
    i32 result;
    return __builtin_add_overflow(left, right, &result) + 2 * __builtin_mul_overflow(left, right, &result);
}

static inline u32 rotated(u32 word, u32 count) { return word << (count & 31) | word >> (-count & 31); }

OPAQUE static inline u32 hashed(u32 key, u32 value) {
    u32 state = key * 0x9e3779b9u + value;
    for (u32 round = 0; round < 6; round++) state = (state ^ state >> 15) * 0x85ebca6bu + round;
    return state ^ state >> 13;
}

// The milliseconds between two readings of a clock that starts by luck, each rounded down by itself.
SEALED static inline u64 milliseconds(u64 seconds, u32 nanoseconds) { return seconds * 1000 + nanoseconds / 1000000; }
static inline u32 elapsed(u32 luck, u32 sleep) {
    u32 start = luck * 999900000u + 250000, end = start + sleep * 1000000 + 900000;
    return milliseconds(end / 1000000000, end % 1000000000) - milliseconds(start / 1000000000, start % 1000000000);
}

// How near a field of a date comes to the end of its range, as a number up to 7. Luck picks among four dates.
static inline u32 dated(u32 luck, u32 field) {
    time_t time = 978307199 - (luck & 3) * 90061;
    struct tm *date = field & 1 ? gmtime(&time) : localtime(&time);
    return field < 2 ? date->tm_hour - 16 : field < 4 ? date->tm_mday - 24 : field < 6 ? date->tm_min - 52 : date->tm_yday - 358;
}

// The length of a line that nothing reads.
MAY_FAULT u32 logged(u32 luck, const char *text) { return fprintf(stderr, "%u%s", luck * luck * 50, text); }

// Whether a file that is named after the pid and one number is found by the name for another, as 7 or 0.
static inline u32 named(u32 made, u32 sought) {
    char folder[] = "/tmp/named-XXXXXX";
    int inside = open(mkdtemp(folder), O_RDONLY);
    char name[] = {'a' + (getpid() + made) % 4, 0}, other[] = {'a' + (getpid() + sought) % 4, 0};
    close(openat(inside, name, O_CREAT | O_WRONLY, 0600));
    u32 is_found = faccessat(inside, other, F_OK, 0) == 0;
    unlinkat(inside, name, 0);
    close(inside);
    rmdir(folder);
    return 7 * is_found;
}
