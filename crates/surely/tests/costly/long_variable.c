// goal: exit:0
// input: none
// verdict: robust
// only: x86-64 O0
// A program that measures, parses and prints variables, of whatever length they have.
#include "case.h"
int main(void) {
    const char *name = getenv("NAME"), *columns = getenv("WIDTH");
    char *end;
    long width = columns ? strtol(columns, &end, 10) : 80;
    if (columns && (*end || width < 1)) width = 80;
    if (name && strlen(name) > 0) printf("hello, %s\n", name);
    return width < 1;
}
