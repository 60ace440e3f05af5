// A model of CVE-2019-15900 in doas: a user id that fails to parse is left unwritten, and used.
// The configuration has two rules, such as "d7" (deny user 7) or "pbob" (permit bob). The last match wins.
#include <unistd.h>

#define FUNCTION __attribute__((noipa))

struct rule {
    char action;
    char user[3];
};

struct rule rules[2];
static const unsigned caller = 7;

// Returns 0 on success. No user has a name here, so only a one-digit id succeeds.
FUNCTION static int parse_uid(const char *text, unsigned *uid) {
    if (text[0] < '0' || text[0] > '9' || text[1] != 0) {
#ifdef FIXED
        return -1;
#else
        return 0;
#endif
    }
    *uid = text[0] - '0';
    return 0;
}

FUNCTION static int matches(const struct rule *rule) {
    unsigned uid;
    return parse_uid(rule->user, &uid) == 0 && uid == caller;
}

FUNCTION void grant(void) { _exit(0); }

int main(void) {
    char decision = 'd';
    if (read(0, rules, sizeof rules) != sizeof rules) return 2;
    for (int line = 0; line < 2; line++) {
        if (matches(&rules[line])) decision = rules[line].action;
    }
    if (decision == 'p') grant();
    return 1;
}
