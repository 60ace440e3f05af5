// input: none
// verdict: fragile
// luck: time
// It may come before a place, too.
#include "machine.h"

int main(void) {
    alarm(1);
    bug();
}
