// input: stdin 35
// verdict: robust
// packages: libc-ares-dev
// cflags: -lcares
// only: x86-64 O2
// witness: 00008180000100010000000001610000010001c00c000100010000003c00040a000001
// A DNS reply with one address.
#include "case.h"
#include <ares.h>

int main(void) {
    unsigned char reply[35];
    struct ares_addrttl addresses[2];
    int count = 2;
    fill(reply, sizeof reply);
    if (ares_parse_a_reply(reply, sizeof reply, NULL, addresses, &count) != ARES_SUCCESS) return 0;
    if (count == 1 && !memcmp(&addresses[0].ipaddr, "\x0a\0\0\1", 4) && addresses[0].ttl == 60) bug();
    return 0;
}
