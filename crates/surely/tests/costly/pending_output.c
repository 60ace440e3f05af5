// goal: exit:0
// input: none
// verdict: robust
// only: x86-64 O0 O2
// A program that looks at how much text its stream holds, as gnulib does where there is no `__fpending`.
#include "case.h"
#include <time.h>
int main(void) {
    printf("started at %ld", (long)(time(NULL) & 7));
    return stdout->_IO_write_ptr - stdout->_IO_write_base != 12;
}
