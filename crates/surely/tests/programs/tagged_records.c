// Type, length, value. Closing forgets to say that nothing is open.
// goal: crash
// input: stdin 16
// verdict: robust
// witness: 01016103000201620000000000000000
#include <stdlib.h>
#include <unistd.h>

struct channel { unsigned char name; unsigned written; };

int main(void) {
    unsigned char packet[16];
    struct channel *volatile channel = 0;
    int is_open = 0, length = read(0, packet, sizeof packet);
    for (int at = 0; at + 2 <= length;) {
        int type = packet[at], size = packet[at + 1];
        if (at + 2 + size > length) return 1;
        if (type == 1 && size == 1 && !is_open) {
            channel = calloc(1, sizeof *channel);
            channel->name = packet[at + 2];
            is_open = 1;
        } else if (type == 2 && is_open) {
            channel->written += size;
        } else if (type == 3) {
            free(channel);
            channel = 0;
        } else {
            return 2;
        }
        at += 2 + size;
    }
}
