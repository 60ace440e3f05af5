// A pattern must take two names and leave two others.
// input: stdin 8
// verdict: robust
// witness: 2a613f6e2e630000
#include "case.h"

static int matches(const char *pattern, const char *name) {
    if (*pattern == '*') return matches(pattern + 1, name) || (*name && matches(pattern, name + 1));
    if (!*pattern || !*name) return *pattern == *name;
    return (*pattern == '?' || *pattern == *name) && matches(pattern + 1, name + 1);
}

int main(void) {
    char pattern[9] = "";
    read(0, pattern, 8);
    if (matches(pattern, "main.c") && matches(pattern, "yarn.c") && !matches(pattern, "main.h") &&
        !matches(pattern, "moon.c"))
        bug();
}
