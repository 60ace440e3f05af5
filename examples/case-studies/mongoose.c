// A model of CVE-2019-19307 in Mongoose: an MQTT message's length wraps to 0, so the parser never advances.
#include <stdint.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa))

#ifdef FIXED
#define MOST_LENGTH_BYTES 4
#else
#define MOST_LENGTH_BYTES 5
#endif

// Returns the size of the first message, or -1 if it is incomplete. Its length comes 7 bits to a byte.
FUNCTION static int parse(const uint8_t *bytes, uint32_t available) {
    uint32_t length = 0, header = 1;
    do {
        if (header >= available || header > MOST_LENGTH_BYTES) return -1;
        length |= (uint32_t)(bytes[header] & 127) << 7 * (header - 1);
    } while (bytes[header++] & 128);
    return header + length <= available ? (int)(header + length) : -1;
}

static uint32_t start;

FUNCTION void consume(uint32_t size) { start += size; }

int main(void) {
    uint8_t buffer[10];
    ssize_t end = read(0, buffer, sizeof buffer);
    for (int size; end > 0 && (size = parse(buffer + start, end - start)) >= 0;) consume(size);
    return 0;
}
