// input: stdin 21
// verdict: robust
// packages: libmxml-dev
// cflags: -lmxml
// only: x86-64 O2
// witness: 3c613e3c757365722069643d2237222f3e3c2f613e
// An attribute of an inner element.
#include "case.h"
#include <mxml.h>

int main(void) {
    char text[21 + 1] = {0};
    fill(text, 21);
    mxml_node_t *root = mxmlLoadString(NULL, text, MXML_OPAQUE_CALLBACK);
    if (root && mxmlFindElement(root, root, "user", "id", "7", MXML_DESCEND)) bug();
    return 0;
}
