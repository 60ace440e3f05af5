// input: stdin 20
// verdict: robust
// packages: libconfuse-dev
// cflags: -lconfuse
// only: x86-64 O2
// witness: 736572766572207b20706f7274203d203235207d
// A number in a section, through a scanner from flex.
#include "case.h"
#include <confuse.h>

int main(void) {
    char text[20 + 1] = {0};
    cfg_opt_t server[] = {CFG_INT("port", 80, CFGF_NONE), CFG_END()};
    cfg_opt_t options[] = {CFG_SEC("server", server, CFGF_NONE), CFG_END()};
    fill(text, 20);
    cfg_t *config = cfg_init(options, CFGF_NONE);
    if (cfg_parse_buf(config, text) == CFG_SUCCESS && cfg_getint(cfg_getsec(config, "server"), "port") == 25) bug();
    return 0;
}
