// A ticket is good for an hour after the time that it states.
// input: stdin 8
// verdict: fragile
// luck: time
#include <stdint.h>
#include <string.h>
#include <time.h>
#include "case.h"

int main(void) {
    struct { char kind[4]; uint32_t issued; } ticket;
    read(0, &ticket, sizeof ticket);
    if (!memcmp(ticket.kind, "TKT1", 4) && (uint32_t)time(0) - ticket.issued < 3600) bug();
}
