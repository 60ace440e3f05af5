// input: stdin 9
// verdict: unreachable
// cflags: -fno-builtin
// On all short strings, the library's functions do what their definitions say.
#define _GNU_SOURCE
#include "case.h"
static int sign(int n) { return (n > 0) - (n < 0); }
static size_t length(const char *s, size_t most) {
    size_t n = 0;
    while (n < most && s[n]) n++;
    return n;
}
static int order(const char *a, const char *b, size_t most, int stops) {
    for (size_t i = 0; i < most; i++) {
        if (a[i] != b[i]) return (unsigned char)a[i] < (unsigned char)b[i] ? -1 : 1;
        if (stops && !a[i]) break;
    }
    return 0;
}
static char *first(char *s, char c, size_t most) {
    for (size_t i = 0; i < most; i++) if (s[i] == c) return s + i;
    return NULL;
}
static char *last(char *s, char c) {
    for (int i = length(s, 4); i >= 0; i--) if (s[i] == c) return s + i;
    return NULL;
}
static int agrees(unsigned which, char *a, char *b, char c, size_t n) {
    char got[8] = "zzzzzzz", want[8] = "zzzzzzz", *end = a + length(a, 4);
    size_t size = end - a + 1;
    switch (which) {
    case 0: return strlen(a) == size - 1 && strnlen(a, n) == length(a, n) && rawmemchr(a, 0) == end;
    case 1: return sign(strcmp(a, b)) == order(a, b, 4, 1);
    case 2: return sign(strncmp(a, b, n)) == order(a, b, n, 1);
    case 3: return sign(memcmp(a, b, n)) == order(a, b, n, 0);
    case 4: return strchr(a, c) == first(a, c, size) && strchrnul(a, c) == (first(a, c, size) ?: end);
    case 5: return memchr(a, c, n) == first(a, c, n) && strrchr(a, c) == last(a, c);
    case 6:
        for (size_t i = 0; i < n; i++) want[1 + i] = a[i];
        return mempcpy(got + 1, a, n) == got + 1 + n && !order(got, want, 8, 0);
    case 7:
        for (size_t i = 0; i < n; i++) want[i] = c;
        return memset(got, c, n) == got && !order(got, want, 8, 0);
    case 8:
        for (size_t i = 0; i < size; i++) want[i] = a[i];
        return stpcpy(got, a) == got + size - 1 && !order(got, want, 8, 0);
    case 9:
        for (size_t i = 0; i < n; i++) want[i] = i < size ? a[i] : 0;
        return strncpy(got, a, n) == got && !order(got, want, 8, 0);
    case 10:
        for (size_t i = 0; i < size; i++) want[i] = a[i];
        for (size_t i = 0; i <= length(b, 4); i++) want[size - 1 + i] = b[i];
        return strcat(strcpy(got, a), b) == got && !order(got, want, 8, 0);
    default:
        for (int i = 0; i < 4; i++) want[i] = a[i];
        for (size_t i = 0; i < n; i++) want[1 + i] = a[i];
        return memmove(a + 1, a, n) == a + 1 && !order(a, want, 4, 0);
    }
}
int main(void) {
    char a[4] = { 0 }, *b = calloc(4, 1), rest[3];
    fill(a, 3), fill(b, 3), fill(rest, 3);
    if (!agrees(rest[0] & 15, a, b, rest[1], rest[2] & 3)) bug();
}
