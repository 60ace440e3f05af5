// input: stdin 4
// verdict: robust
// cflags: -lm -fno-builtin
// The trigger is a hash of what the library prints, so it works for real only if every digit is right.
#include "case.h"
#include <fenv.h>
#include <math.h>
volatile double x = 12345.678, y = 0.7;
volatile long double z = 1.1L;
int main(void) {
    char text[600], *end = text;
    uint32_t guess, hash = 0;
    fenv_t saved;
    fill(&guess, sizeof guess);
    end += sprintf(end, "%f %g %.25Lf %La", x, strtod("3.14159e-7", 0), z * z / 3, fmodl(z * 1e30, y));
    end += sprintf(end, "%a %a %a %a", sqrt(x), sin(x), floor(-x), ldexp(x, -1070));
    end += sprintf(end, "%.9g %.9g %.9g %.9g", pow(x, y), log(x), exp(y), atan2(x, y));
    feclearexcept(FE_ALL_EXCEPT);
    fesetround(FE_UPWARD);
    volatile double infinite = x / 0;
    feholdexcept(&saved);
    volatile double third = y / 3;
    feupdateenv(&saved);
    sprintf(end, "%d %f %a %.2f", fetestexcept(FE_ALL_EXCEPT), infinite, third, third);
    for (char *letter = text; *letter; letter++) hash = 31 * hash + *letter;
    if (guess == hash) bug();
}
