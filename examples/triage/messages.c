/* A parser with planted bugs, of which some crash only with luck. A message is a tag and a body. */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>
#include <zlib.h>

#define HANDLER __attribute__((noinline)) static int

static const char *volatile colours[4] = {"red", "green", "blue"};

/* The last colour's name is a null pointer, which is read. */
HANDLER colour(const uint8_t *body) {
    return colours[body[0] % 4][0];
}

/* The body is a deflated text. If it has no letters, the average divides by zero. */
HANDLER average(const uint8_t *body, size_t size) {
    uint8_t text[64];
    z_stream stream = {.next_in = (uint8_t *)body, .avail_in = size, .next_out = text, .avail_out = sizeof text};
    if (inflateInit2(&stream, -MAX_WBITS) != Z_OK) return 0;
    int status = inflate(&stream, Z_FINISH);
    inflateEnd(&stream);
    if (status != Z_STREAM_END) return 0;
    unsigned sum = 0, letters = 0;
    for (uLongf at = 0; at < stream.total_out; at++) {
        sum += text[at];
        letters += text[at] != ' ';
    }
    return sum / letters;
}

/* A message that is both urgent and late is freed twice. */
HANDLER forward(const uint8_t *body) {
    char *volatile copy = strdup("message");
    if (body[0] & 1) free(copy);
    if (body[0] & 2) free(copy);
    return 0;
}

/* If the environment variable is unset, a null pointer is read. */
HANDLER greet(void) {
    return getenv("MESSAGES_GREETING")[0];
}

/* Random jitter may fail the assertion: for some bodies always, and for others only sometimes. */
HANDLER retry(const uint8_t *body) {
    uint8_t jitter;
    if (getrandom(&jitter, 1, 0) != 1) return 0;
    int delay = body[0] % 8 + jitter % 4;
    assert(delay < 7);
    return delay;
}

/* One bucket in eight is a null pointer, and the stack's address picks the bucket. */
HANDLER remember(const uint8_t *body) {
    volatile int counts[7] = {0};
    volatile int *volatile buckets[8] = {0};
    for (int at = 0; at < 7; at++) buckets[at] = &counts[at];
    *buckets[((uintptr_t)counts / 16 + body[0]) % 8] = 1;
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *message, size_t size) {
    static volatile int result;
    if (size < 2) return 0;
    switch (message[0]) {
    case 'c': result = colour(message + 1); break;
    case 'a': result = average(message + 1, size - 1); break;
    case 'f': result = forward(message + 1); break;
    case 'g': result = message[1] & 1 ? greet() : 0; break;
    case 'r': result = retry(message + 1); break;
    case 'm': result = message[1] & 8 ? remember(message + 1) : 0; break;
    }
    return 0;
}

#ifndef LIBFUZZER
#ifdef __AFL_LOOP
__AFL_FUZZ_INIT();

/* AFL++'s persistent mode. */
int main(void) {
    __AFL_INIT();
    const uint8_t *message = __AFL_FUZZ_TESTCASE_BUF;
    while (__AFL_LOOP(1000)) LLVMFuzzerTestOneInput(message, __AFL_FUZZ_TESTCASE_LEN);
}
#else
int main(int count, char **arguments) {
    uint8_t message[256];
    FILE *file = count > 1 ? fopen(arguments[1], "rb") : stdin;
    return file ? LLVMFuzzerTestOneInput(message, fread(message, 1, sizeof message, file)) : 1;
}
#endif
#endif
