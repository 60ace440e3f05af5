// goal: crash
// input: none
// verdict: robust
// only: x86-64 O0
// The wrapper's own doubles use up the registers, so the printed one lies on the stack before a bad string.
#include "case.h"
#include <stdarg.h>
OPAQUE void say(double a, double b, double c, double d, double e, double f, double g, double h, const char *format, ...) {
    va_list rest;
    va_start(rest, format);
    vprintf(format, rest);
}
int main(void) { say(1, 2, 3, 4, 5, 6, 7, 8, "%d %d %d %d %d %f %s\n", getpid(), 2, 3, 4, 5, 0.0, (char *)16); }
