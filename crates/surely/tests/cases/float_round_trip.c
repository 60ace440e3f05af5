// input: stdin 4
// verdict: unreachable
// Every int is a double, so none comes back changed.
#include "case.h"
int main(void) {
    int32_t number;
    fill(&number, sizeof number);
    volatile double real = number;
    if ((int32_t)real != number) bug();
}
