// Fields with numbers of varying length, as protocol buffers have.
// input: stdin 16
// verdict: robust
// hard: yes
// witness: 08808080801012026f6b180700000000
#include <stdint.h>
#include <string.h>
#include "case.h"

static unsigned char message[16], *at = message, *end = message + 16;

static uint64_t varint(void) {
    uint64_t value = 0;
    for (int shift = 0; shift < 64 && at < end; shift += 7) {
        value |= (uint64_t)(*at & 127) << shift;
        if (*at++ < 128) return value;
    }
    _exit(1);
}

int main(void) {
    uint64_t id = 0, length;
    int is_named = 0;
    read(0, message, 16);
    while (at < end) switch (varint()) {
        case 1 << 3: id = varint(); break;
        case 2 << 3 | 2:
            if ((length = varint()) > (uint64_t)(end - at)) return 1;
            is_named = length == 2 && !memcmp(at, "ok", 2);
            at += length;
            break;
        case 3 << 3:
            if (varint() == 7 && is_named && id && !(uint32_t)id) bug();
            break;
        default: return 1;
    }
}
