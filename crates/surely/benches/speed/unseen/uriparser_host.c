// input: stdin 17
// verdict: robust
// packages: liburiparser-dev
// cflags: -luriparser
// only: x86-64 O2
// witness: 7373683a2f2f75405b3a3a315d3a32322f
// A user, an IPv6 address and a port.
#include "case.h"
#include <uriparser/Uri.h>

static int is(UriTextRangeA range, const char *text) {
    return range.afterLast - range.first == (long)strlen(text) && !memcmp(range.first, text, strlen(text));
}

int main(void) {
    char text[17 + 1] = {0};
    UriUriA uri;
    fill(text, 17);
    if (uriParseSingleUriA(&uri, text, NULL) != URI_SUCCESS) return 0;
    if (is(uri.scheme, "ssh") && uri.userInfo.first && uri.hostData.ip6 && is(uri.portText, "22")) bug();
    return 0;
}
