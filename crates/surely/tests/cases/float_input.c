// input: stdin 12
// verdict: robust
// cflags: -lm -fno-builtin
// Arithmetic on the input. A NaN passes the range check, and the exceptions so far outlive a library call.
#include "case.h"
#include <fenv.h>
#include <math.h>
volatile double angle = 2.5;
int main(void) {
    struct { int32_t celsius; float percent, gain; } reading;
    fill(&reading, sizeof reading);
    if (reading.percent < 0 || reading.percent > 100) return 1;
    volatile int level = reading.percent, fahrenheit = reading.celsius * 9.0 / 5 + 32;
    volatile float output = reading.gain * 3 + 1;
    volatile double wave = sin(angle);
    int is_wild = isnan(reading.percent) && (level <= 0 || level > 100); // Each processor has its own.
    if (is_wild && fahrenheit == 451 && output == 10.75f && wave > 0 && fetestexcept(FE_INVALID)) bug();
}
