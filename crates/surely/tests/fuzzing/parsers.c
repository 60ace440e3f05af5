// Small parsers with far too many paths to list. A macro chooses which one is the program.
#include "case.h"

#if defined TREE
// Lists in parentheses, of numbers and of named values, as in (sum:(12,7),0).
struct node { char name[8]; long number; int is_list, count; struct node *items[4]; };
static char text[25], *at = text;

static struct node *value(int depth) {
    struct node *node = calloc(1, sizeof *node);
    while (*at == ' ') at++;
    for (int length = 0; *at >= 'a' && *at <= 'z' && length < 7;) node->name[length++] = *at++;
    if (node->name[0] && *at++ != ':' || depth > 4) return 0;
    if (*at >= '0' && *at <= '9') {
        while (*at >= '0' && *at <= '9') node->number = node->number * 10 + *at++ - '0';
        return node;
    }
    if (*at++ != '(') return 0;
    node->is_list = 1;
    while (*at != ')')
        if (node->count == 4 || node->count && *at++ != ',' || !(node->items[node->count++] = value(depth + 1))) return 0;
    at++;
    return node;
}

int main(void) {
    long size = read(0, text, 24);
    struct node *root = value(0);
    if (!root || *at || !root->is_list || root->count != 2) return 1;
    struct node *pair = root->items[1];
    if (strcmp(pair->name, "sum") || pair->count != 2 || pair->items[0]->number - pair->items[1]->number != 4321) return 1;
#if TREE == 2
    if (at - text != size) return 1;
#elif TREE == 3
    // Most triggers work with some process ids, and with all only if the first number is 90.
    if (getpid() & (root->items[0]->number ^ 90) & 127) return 1;
#endif
    bug();
}

#elif defined FRAMES
// Three frames of a kind, a length, four bytes and a hash of all that, each of which must be right.
static uint32_t hash(const uint8_t *bytes, int count) {
    uint32_t sum = 0x811c9dc5;
    while (count--) sum = (sum ^ sum >> 15 ^ *bytes++) * 0x01000193;
    return sum;
}

int main(void) {
    uint8_t file[30];
    uint32_t fields[3];
    fill(file, sizeof file);
    for (int index = 0; index < 3; index++) {
        uint8_t *frame = file + 10 * index;
        uint32_t stored;
        memcpy(&stored, frame + 6, 4);
        if (frame[0] != 'A' + index || frame[1] != 4 || __builtin_bswap32(stored) != hash(file, 10 * index + 6)) return 1;
        memcpy(&fields[index], frame + 2, 4);
    }
    touch(fields);
    if (fields[0] == 0xdecaf && fields[2] == 77777) bug();
}

#elif defined FLAGS
// Lines of one word each, up to an empty line. Two of the words must both be there, and no code shows just one.
static const char *const words[] = {"quiet", "verbose", "force", "recursive", "follow", "dry"};

OPAQUE static int flags_of(const char *text) {
    int flags = 0;
    for (; *text != '\n'; text++) {
        int word = 0, length = 0;
        while (word < 6 && words[word][0] != text[0]) word++;
        if (word == 2 && text[2] == 'l') word = 4;
        for (; word < 6 && words[word][length] && words[word][length] == *text; text++) length++;
        if (word == 6 || words[word][length] || *text != '\n') return 0;
        flags |= 1 << word;
    }
    return flags;
}

int main(void) {
    char text[25] = {0};
    fill(text, 20);
    if ((flags_of(text) & 0x18) == 0x18) bug();
}

#elif defined PASSWORD
// Only a seed can know the first sixteen bytes.
OPAQUE static uint64_t hash(const char *bytes) {
    uint64_t sum = 1;
    for (int round = 0; round < 64; round++) sum = (sum ^ sum >> 29 ^ bytes[round % 16]) * (sum << 1 | 0x9e3779b1);
    return sum;
}

int main(void) {
    char line[21] = {0};
    read(0, line, 20);
    if (hash(line) == hash("open the gate to") && !strcmp(line + 16, " me")) bug();
}
#endif
