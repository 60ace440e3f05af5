// input: stdin 25
// verdict: robust
// packages: libyajl-dev
// cflags: -lyajl
// only: x86-64 O2
// witness: 7b226c6f67223a7b226c6576656c223a226465627567227d7d
// A string two objects deep.
#include "case.h"
#include <yajl/yajl_tree.h>

int main(void) {
    char text[25 + 1] = {0};
    const char *path[] = {"log", "level", NULL};
    fill(text, 25);
    yajl_val level = yajl_tree_get(yajl_tree_parse(text, NULL, 0), path, yajl_t_string);
    if (level && !strcmp(level->u.string, "debug")) bug();
    return 0;
}
