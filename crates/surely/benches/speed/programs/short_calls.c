// Short calls of the C library: `short_calls FUNCTION COUNT`. Build it with -fno-builtin, so that each is a call.
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    if (argc != 3) return 2;
    char one[32] = "twelve bytes", other[32] = "twelve bites";
    unsigned long count = strtoul(argv[2], 0, 10), sum = 0;
#define REPEAT(name, work) \
    if (!strcmp(argv[1], name)) \
        for (unsigned long i = 0; i < count; i++) sum += (work)
    REPEAT("memcpy", (memcpy(other + i % 8, one + i % 4, 4), other[7]));
    REPEAT("memset", (memset(other + i % 8, (int)i | 1, 8), other[7]));
    REPEAT("strlen", strlen(one + i % 4));
    REPEAT("strcmp", strcmp(one + i % 4, other + i % 4) > 0);
    REPEAT("memcmp", memcmp(one + i % 4, other + i % 4, 8) > 0);
    REPEAT("strchr", strchr(one + i % 4, 'b') - one);
    return sum == 0;
}
