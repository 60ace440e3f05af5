// input: stdin 13
// verdict: robust
// packages: libcmark-dev
// cflags: -lcmark
// only: x86-64 O2
// witness: 23205b615d286674703a78290a
// A link in a heading.
#include "case.h"
#include <cmark.h>

int main(void) {
    char text[13];
    fill(text, sizeof text);
    cmark_node *block = cmark_node_first_child(cmark_parse_document(text, sizeof text, CMARK_OPT_DEFAULT));
    if (cmark_node_get_type(block) != CMARK_NODE_HEADING) return 0;
    const char *url = cmark_node_get_url(cmark_node_first_child(block));
    if (url && !strncmp(url, "ftp:", 4)) bug();
    return 0;
}
