// A comparison that is told to read past its memory, and differs early.
PROBE {
    static char other[400];
    enum { SIZE = NUMBER(1, 70) };
    memset(other, 'a', NUMBER(0, 70) % SIZE);
    return ONE_OF(memcmp, memcmp, bcmp, strncmp, strncasecmp)(before_a_hole(SIZE), HIDE(other), HIDE(SIZE + ONE_OF(0, NUMBER(1, 32), NUMBER(1, 300)))) > 0;
}

// A search in text that has no end.
PROBE {
    enum { SIZE = NUMBER(2, 90) };
    char *text = before_a_hole(SIZE);
    text[NUMBER(0, 90) % SIZE] = 'b';
    return ONE_OF(strcasestr(text, HIDE("B")), strstr(text, HIDE("ab")), strchr(text, 'b'), memchr(text, 'b', HIDE(SIZE + NUMBER(0, 200))), strpbrk(text, HIDE("bc")), text + strspn(text, HIDE("ac")), memmem(text, SIZE + NUMBER(0, 40), HIDE("ab"), 2)) != 0;
}

// A bounded call at the very end of its memory.
PROBE {
    enum { SIZE = NUMBER(1, 70), BOUND = SIZE + ONE_OF(0, 0, 1) };
    char *text = before_a_hole(SIZE), copy[80];
    return some_bit(ONE_OF(strnlen(text, HIDE(BOUND)), *strncpy(copy, text, HIDE(BOUND)), snprintf(copy, 80, "%.*s", HIDE(BOUND), text), strlen(strndup(text, HIDE(BOUND)))));
}

// A copy onto its own source.
PROBE {
    static char text[1200];
    for (int i = 0; i < 1000; i++) text[i] = 'a' + i % 23;
    char *from = HIDE(text + 100), *to = HIDE(from ONE_OF(+, -) NUMBER(1, 70));
    size_t size = HIDE(ONE_OF(NUMBER(2, 64), NUMBER(64, 800)));
    ONE_OF(memcpy, memmove, mempcpy, strncpy)(to, from, size);
    return some_bit(hash(text));
}

// A string that is moved down onto itself.
PROBE {
    static char text[400];
    for (int i = 0; i < NUMBER(20, 300); i++) text[i] = 'a' + i % 23;
    ONE_OF(strcpy, stpcpy)(HIDE(text + NUMBER(0, 3)), HIDE(text + NUMBER(4, 19)));
    return some_bit(hash(text));
}

// The value of a comparison, beyond its sign.
PROBE {
    static char a[] = "same ONE_OF(a, Z, \xe9, )", b[] = "same ONE_OF(b, q, \x01)";
    int order = ONE_OF(strcmp(HIDE(a), b), strncmp(HIDE(a), b, HIDE(9)), memcmp(HIDE(a), b, HIDE(6)), strcasecmp(HIDE(a), b), strcoll(HIDE(a), b));
    return ONE_OF(order == 1 || order == -1, some_bit(order), order < 0);
}

// The same, of wide text.
PROBE {
    static wchar_t a[] = {'x', ONE_OF(NUMBER(1, 200), -5, 0x7fffffff), 0}, b[] = {'x', NUMBER(1, 200), 0};
    int order = ONE_OF(wcscmp(HIDE(a), b), wcsncmp(HIDE(a), b, HIDE(2)), wmemcmp(HIDE(a), b, HIDE(2)));
    return ONE_OF(order == 1 || order == -1, some_bit(order), order < 0);
}

// A number at an edge.
PROBE {
    char *text = HIDE(ONE_OF("0x", "0b101", "-0x1g", "  +077", "9223372036854775808", "-9223372036854775809", "18446744073709551616", "-", "08")), *end = text;
    errno = 0;
    uint64_t value = ONE_OF(strtol, strtoul, strtoll)(text, &end, ONE_OF(0, 0, 2, 10, 16, 36, 1));
    return some_bit(value * 1000 + errno * 20 + (end - text));
}

// A scan at an edge.
PROBE {
    long value = 7;
    int used = 0;
    int count = sscanf(HIDE(ONE_OF("0x", "0b11", "4294967297", "-", "", " 12abc", "99999999999999999999", "+0x1f")), "%ONE_OF(d, i, li, lu, x, hhd, 2d)%n", &value, &used);
    return some_bit(value * 1000 + count * 30 + used);
}

// An allocation at an edge.
PROBE {
    size_t size = HIDE(ONE_OF((size_t)0, SIZE_MAX - NUMBER(0, 40), (size_t)1 << NUMBER(47, 63)));
    return HIDE(ONE_OF(malloc(size), calloc(size, 2), realloc(HIDE(malloc(8)), size), aligned_alloc(64, size))) != 0;
}

// A misuse of the heap, which the C library may notice.
// luck: heap uninit random
PROBE {
    enum { SIZE = ONE_OF(NUMBER(1, 100), NUMBER(2000, 5000), 1 << 20) };
    char *block = HIDE((char *)calloc(1, SIZE));
    ONE_OF({ free(HIDE(block)); free(block); }, { free(HIDE(block)); sink = block[0]; }, sink = block[SIZE + NUMBER(0, 16)], free(block + 16));
    return 1;
}

// Sorting, where equal elements may come in any order.
PROBE {
    static char words[NUMBER(2, 40)][4];
    enum { COUNT = sizeof words / sizeof *words };
    for (int i = 0; i < COUNT; i++) words[i][0] = 'a' + i * NUMBER(1, 9) % 3, words[i][2] = i;
    qsort(words, COUNT, 4, (int (*)(const void *, const void *))strcmp);
    return some_bit(words[NUMBER(0, 40) % COUNT][2]);
}
