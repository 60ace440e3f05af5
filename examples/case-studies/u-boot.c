// A model of CVE-2019-14192 in U-Boot: the headers' 16 bytes are subtracted from a length that nobody checked.
#include <stddef.h>
#include <stdint.h>

#define FUNCTION __attribute__((noipa))

struct network {
    uint32_t neighbours[4];
    uint32_t is_verbose, is_timer_armed, packets, events;
};

volatile struct network network;
static uint8_t file_name[256];

FUNCTION void copy(volatile uint8_t *to, const uint8_t *from, size_t size) {
    while (size--) *to++ = *from++;
}

FUNCTION static void note_event(void) { network.events++; }

static uint32_t field(const uint8_t *at) { return at[0] << 8 | at[1]; }

// Bytes 0 and 1 are the version and the protocol, 2 and 3 the sender, 4 and 5 the port, 6 and 7 the length.
void receive(const uint8_t *packet, uint32_t received) {
    if (received < 16 || packet[0] != 0x45 || packet[1] != 17) return;
    if (network.is_verbose) note_event();
    for (int i = 0; i < 4; i++) {
        if (network.neighbours[i] == field(packet + 2)) note_event();
    }
    if (++network.packets == 0 || network.is_timer_armed) note_event();
    if (field(packet + 4) != 2049) return;

    uint32_t length = field(packet + 6);
#ifdef FIXED
    if (length < 16 || length > received) return;
#endif
    if (length <= sizeof file_name) copy(file_name, packet + 16, length - 16);
}
