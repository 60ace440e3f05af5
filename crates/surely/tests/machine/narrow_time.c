// goal: exit:0
// input: none
// verdict: robust
// A 32-bit `time_t` is used only while it lasts.
#include "machine.h"

int main(void) {
    return time(0) <= 0;
}
