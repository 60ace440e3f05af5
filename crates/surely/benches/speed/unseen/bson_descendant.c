// input: stdin 25
// verdict: robust
// packages: libbson-dev
// cflags: -I/usr/include/libbson-1.0 -lbson-1.0
// only: x86-64 O2
// witness: 190000000375736572000e0000001075696400e80300000000
// A number in an inner document, with two lengths that must agree.
#include "case.h"
#include <bson/bson.h>

int main(void) {
    uint8_t bytes[25];
    bson_t document;
    bson_iter_t outer, found;
    fill(bytes, sizeof bytes);
    if (!bson_init_static(&document, bytes, sizeof bytes) || !bson_iter_init(&outer, &document)) return 0;
    if (bson_iter_find_descendant(&outer, "user.uid", &found) && bson_iter_as_int64(&found) == 1000) bug();
    return 0;
}
