// Calls each modelled function on seeded arguments. A real run prints the results; given that text as its
// argument, the program calls `bug` at the first result that differs.
//
// Bytes and sizes are masked with the one byte of input, which must be zero. So a search sees them as unknown.
#define _GNU_SOURCE
#include "case.h"
#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <strings.h>
#include <wchar.h>

static const char *expected;
static unsigned char mask;
static locale_t plain;
static uint32_t state = 2463534242;

static uint32_t below(uint32_t limit) {
    state ^= state << 13, state ^= state >> 17, state ^= state << 5;
    return (state >> 8) % limit;
}

static void note(uint64_t result) {
    uint64_t wanted = 0;
    if (!expected) {
        for (int shift = 60; shift >= 0; shift -= 4) putchar('a' + (result >> shift & 15));
        return;
    }
    for (int i = 0; i < 16; i++) wanted = wanted << 4 | (*expected++ - 'a');
    if (result != wanted) bug();
}

// Most bytes are masked, so that known and unknown ones meet in one string.
static void hide(char *text, size_t size) {
    for (size_t i = 0; i < size; i++) if (below(4)) text[i] ^= mask;
}

static char *word(char *text, size_t longest) {
    size_t length = below(longest + 1);
    for (size_t i = 0; i < length; i++) text[i] = "abAB[{\x80"[below(below(2) ? 2 : 7)];
    text[length] = 0;
    hide(text, length + 1);
    return text;
}

static uint64_t position(const void *found, const char *start) { return found ? (const char *)found - start : -1; }

static int sign(int order) { return (order > 0) - (order < 0); }

static void note_order(int order) {
#if defined __x86_64__ || defined __riscv
    note(order);
#else
    note(sign(order));
#endif
}

static void strings(unsigned function) {
    char a[16] = "", b[16] = "";
    union { char text[16]; uint64_t words[2]; } out = { "zzzzzzzzzzzzzzz" };
    word(a, 6), word(b, below(2) ? 2 : 6);
    size_t n = below(7) ^ (below(2) ? mask : 0), m = below(3);
    int c = "abA\x80"[below(5)] ^ mask;
    switch (function) {
    case 0: return note(strlen(a)), note(strnlen(a, n));
    case 1: return note(position(strchr(a, c), a)), note(position(strchrnul(a, c), a));
    case 2: return note(position(strrchr(a, c), a)), note(position(memrchr(a, c, n), a));
    case 3: return note(position(memchr(a, c, n), a)), note(position(memmem(a, n, b, m), a));
    case 4: return note(strspn(a, b)), note(strcspn(a, b)), note(position(strpbrk(a, b), a));
    case 5: return note(position(strstr(a, b), a)), note(*b ? position(strcasestr(a, b), a) : 0);
    case 6: return note_order(strcmp(a, b)), note_order(strncmp(a, b, n)), note(sign(memcmp(a, b, n)));
    case 7: return note_order(strcasecmp(a, b)), note_order(strncasecmp(a, b, n));
    case 16: return note_order(strcasecmp_l(a, b, plain)), note_order(strncasecmp_l(a, b, n, plain));
    case 8: note(position(memcpy(out.text + 1, a, n), out.text)); break;
    case 9: note(position(mempcpy(out.text, a, n), out.text)); break;
    case 10: note(position(memmove(out.text + m, strcpy(out.text, a) + 1, n), out.text)); break;
    case 11: note(position(memset(out.text + m, c, n), out.text)); break;
    case 12: note(position(stpcpy(out.text, a), out.text)); break;
    case 13: note(position(strncpy(out.text, a, n), out.text)); break;
    case 14: note(position(stpncpy(out.text, a, n), out.text)); break;
    case 15: note(position(strcat(strcpy(out.text, a), b), out.text)); break;
    default: note(position(strncat(strcpy(out.text, a), b, n), out.text));
    }
    note(out.words[0]), note(out.words[1]);
}

// Known strings that end where their blocks do, or that cross a page, with pointers among the bytes that are copied.
static void in_blocks(void) {
    size_t length = below(40), start = below(2) ? below(8) : 4096 - below(40), n = below(length + 2), m = below(length + 1);
    char *blocks[3] = { malloc(start + length + 1), calloc(length + 1, 1), realloc(malloc(3), 4200) };
    char *a = blocks[0] + start, *b = blocks[1], *out = blocks[2] + (below(2) ? 0 : 4080), c = "abc\x80"[below(5)];
    for (size_t i = 0; i < length; i++) a[i] = b[i] = "abc\x80"[below(4)];
    a[length] = 0;
    if (below(4) && m < length) b[m] = c;
    note(strlen(a)), note(strnlen(a, n)), note(position(strchr(a, c), a)), note(position(strchrnul(a, c), a));
    note(position(strrchr(a, c), a)), note(position(memchr(a, c, n), a)), note(position(memrchr(a, c, n), a));
    note(strspn(a, "ab")), note(strcspn(a, "c")), note(position(strpbrk(a, b + m), a));
    note(position(strstr(a, b + m), a)), note(position(memmem(a, n, b + m, length - m), a));
    note_order(strcmp(a, b)), note_order(strncmp(b, a, n)), note(sign(memcmp(a, b, n)));
    for (size_t i = 0; i < length; i++) if (b[i] > 0 && !below(3)) b[i] &= ~0x20;
    note_order(strcasecmp(a, b)), note_order(strncasecmp(b, a, n));
    memset(out, 'z', 96), note(position(stpncpy(out + 1, a, n), out)), note(position(stpcpy(out + 44, b), out));
    memmove(out + below(9), out + below(9), m), note(position(mempcpy(out + 50, a, n), out));
    for (int i = 0; i < 96; i += 8) note(*(uint64_t *)(out + i));

    char *pointers[5] = { a, b, 0, out, a + m }, **copy = (char **)out, *back[5];
    memcpy(copy, pointers, sizeof pointers), memmove(copy + 1, copy, 4 * sizeof *copy);
    memcpy(out + 43, copy, sizeof pointers), memcpy(back, out + 43, sizeof back);
    note(copy[2] == b), note(copy[4] - out), note(back[1] - a), note(back[3] == 0);
    for (int i = 0; i < 3; i++) free(blocks[i]);
}

static wchar_t *wide_word(wchar_t *text) {
    size_t length = below(4);
    for (size_t i = 0; i < length; i++) text[i] = (wchar_t[]){ 'a', 0x100, 0x161, 0x80000000 }[below(4)] ^ mask;
    text[length] = mask;
    return text;
}

static void wide_strings(unsigned function) {
    wchar_t a[4] = { 0 }, b[4] = { 0 }, out[8] = L"zzzzzzz", c = L"a\x100"[below(3)] ^ mask;
    const char *start = (char *)wide_word(a), *to = (char *)out;
    wide_word(b);
    size_t n = below(5) ^ (below(2) ? mask : 0);
    switch (function) {
    case 0: return note(wcslen(a)), note(wcsnlen(a, n)), note(position(wmemchr(a, c, n), start));
    case 1: return note(position(wcschr(a, c), start)), note(position(wcsrchr(a, c), start));
    case 2: return note(sign(wcscmp(a, b))), note(sign(wcsncmp(a, b, n))), note(sign(wmemcmp(a, b, n)));
    case 3: note(position(wmemset(out + 1, c, n), to)); break;
    case 4: note(position(wcpcpy(out, a), to)); break;
    case 5: note(position(wcpncpy(out, a, n), to)), note(position(wcsncpy(out + 4, b, n), to)); break;
    case 6: note(position(wcscat(wcscpy(out, a), b), to)); break;
    default: note(position(wcsncat(wcscpy(out, a), b, n), to));
    }
    for (int i = 0; i < 8; i++) note(out[i]);
}

static const struct { int radix; const char *digits; } NUMBERS[] = {
    { 10, "" }, { 10, "0" }, { 10, "42" }, { 0, "0x" }, { 0, "0xg" }, { 16, "0x" }, { 16, "0XfF" }, { 16, "00x1" },
    { 0, "0x1F" }, { 0, "0778" }, { 0, "19a" }, { 8, "0x1" }, { 2, "1012" }, { 11, "aAb" }, { 36, "0xZz{" },
    { 0, "0b" }, { 0, "0B102" }, { 2, "0b11" }, { 2, "0b2" }, { 16, "0b1" }, { 0, "0b0b1" }, { 0, "00b1" },
    { 1, "1" }, { 37, "1" }, { -2, "1" }, { 10, "- 1" }, { 10, "+1" }, { 10, "1/" }, { 16, "1:" }, { 16, "1@" },
    { 10, "2147483647" }, { 10, "2147483648" }, { 0, "2147483649" }, { 10, "4294967295" }, { 10, "4294967296" },
    { 10, "9223372036854775807" }, { 0, "9223372036854775808" }, { 10, "9223372036854775809" },
    { 10, "18446744073709551615" }, { 10, "18446744073709551616" }, { 10, "184467440737095516160" },
    { 0, "0xffffffffffffffff" }, { 16, "10000000000000000" }, { 0, "01777777777777777777777" },
    { 0, "02000000000000000000000" }, { 10, "0000000000000000000000007" },
};

static void number(unsigned index) {
    char text[40] = "", *end = text + 39, *at = text;
    for (int spaces = below(3); spaces--;) *at++ = " \t\n\v\f\r"[below(6)];
    if (below(2)) *at++ = below(4) ? '-' : '+';
    for (const char *digit = NUMBERS[index].digits; *digit;) *at++ = *digit++;
    *at = "\0 .\x08\x0e\xb1"[below(6)];
    hide(text, at + 1 - text);
    int radix = NUMBERS[index].radix;
    for (int function = 0; function < 6; function++) {
        errno = EDOM;
        if (function == 0) note(strtol(text, &end, radix));
        if (function == 1) note(strtoul(text, &end, radix));
        if (function == 2) note(strtoimax(text, &end, radix));
        if (function == 3) note(strtoull(text, NULL, radix));
        if (function == 4) note(atoi(text));
#ifdef __GLIBC__
        if (function == 5) note(strtoll_l(text, &end, radix, plain));
#endif
        note(errno), note(end - text);
    }
}

static const char *const FORMATS[] = {
    "%d %d", "%u,%hhx", "%i%c", "%2d%3lo ", "%*d:%lld", " %c%hi", "%3s%d", "%s ,%1u", "7%lu %c", "%i %i", "%b%3b",
};
static const char *const PIECES[] = { "7", "0", "19", "0x", "0b", "0b1", "f", "-", "+", " ", "\n ", ",", ":", "99999999999999999999" };

// On x86-64, the first target then comes in a register and the second on the stack.
static int scan_list(FILE *stream, const char *text, const char *format, int unused, int last, ...) {
    va_list list;
    va_start(list, last);
    return stream ? vfscanf(stream, format, list) : vsscanf(text, format, list);
}

// Scans a string, or a stream that holds it.
static void fields(unsigned index, int from_stream) {
    char text[96] = "", *at = text;
    uint64_t out[2][12] = { { 5 }, { 6 } };
    for (int count = below(5); count--;)
        for (const char *piece = PIECES[below(below(2) ? 3 : 14)]; *piece;) *at++ = *piece++;
    hide(text, at - text);
    int by_list = below(2), ends[2], *error = &errno;
    if (!from_stream) {
        *error = EDOM;
        note(by_list ? scan_list(NULL, text, FORMATS[index], 0, 0, out[0], out[1])
                     : sscanf(text, FORMATS[index], out[0], out[1]));
        note(*error);
    } else if (!pipe(ends) && write(ends[1], text, at - text) >= 0 && !close(ends[1])) {
        FILE *stream = fdopen(ends[0], "r");
        *error = EDOM;
        note(by_list ? scan_list(stream, NULL, FORMATS[index], 0, 0, out[0], out[1])
                     : fscanf(stream, FORMATS[index], out[0], out[1]));
        note(*error);
        note(feof(stream)), note(getc(stream));
        fclose(stream);
    }
    note(out[0][0]), note(out[1][0]);
}

int main(int argc, char **argv) {
    expected = argv[1];
    fill(&mask, 1);
    unsigned char copy = mask;
    touch(&copy);
    if (copy) return 1;
    plain = newlocale(LC_ALL_MASK, "C", 0);
    for (int round = 0; round < ROUNDS; round++) {
        for (unsigned i = 0; i < 3 * 18; i++) strings(i % 18);
        for (unsigned i = 0; i < 40; i++) in_blocks();
        for (unsigned i = 0; i < 2 * 8; i++) wide_strings(i % 8);
        for (unsigned i = 0; i < sizeof NUMBERS / sizeof *NUMBERS; i++) number(i);
        for (unsigned i = 0; i < 8 * 11; i++) fields(i % 11, i % 2);
    }
}
