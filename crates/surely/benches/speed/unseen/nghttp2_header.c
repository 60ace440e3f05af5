// input: stdin 9
// verdict: robust
// packages: libnghttp2-dev
// cflags: -lnghttp2
// only: x86-64 O2
// witness: 8304062f61646d696e
// Two compressed headers, whose names come from a table.
#include "case.h"
#include <nghttp2/nghttp2.h>

static int is(const nghttp2_nv *header, const char *name, const char *value) {
    return !strcmp((char *)header->name, name) && !strcmp((char *)header->value, value);
}

int main(void) {
    uint8_t block[9];
    nghttp2_hd_inflater *inflater;
    nghttp2_nv header;
    int flags = 0, is_post = 0;
    fill(block, sizeof block);
    nghttp2_hd_inflate_new(&inflater);
    for (size_t done = 0; done < sizeof block;) {
        ssize_t used = nghttp2_hd_inflate_hd2(inflater, &header, &flags, block + done, sizeof block - done, 1);
        if (used < 0 || !(flags & NGHTTP2_HD_INFLATE_EMIT)) return 0;
        done += used;
        if (is_post && is(&header, ":path", "/admin")) bug();
        is_post = is(&header, ":method", "POST");
    }
    return 0;
}
