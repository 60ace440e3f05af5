// goal: exit:0
// input: none
// verdict: robust
// only: x86-64 O0
// A program that gives `printf` a conversion of its own, which must run even if nothing reads the text.
#include "case.h"
#include <printf.h>
static int calls;
static int convert(FILE *stream, const struct printf_info *info, const void *const *arguments) { return !++calls; }
static int describe(const struct printf_info *info, size_t room, int *types, int *sizes) {
    if (room) types[0] = PA_POINTER;
    return 1;
}
int main(void) {
    register_printf_specifier('p', convert, describe);
    printf("%p\n", (void *)&calls);
    return calls != 1;
}
