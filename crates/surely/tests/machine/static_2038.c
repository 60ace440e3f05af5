// goal: exit:0
// input: none
// verdict: fragile
// cflags: -static -D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64
// luck: time
// A static program has no imports to show the size of its `time_t`.
#include "machine.h"

int main(void) {
    time_t now = time(0);
    return (int)now != now;
}
