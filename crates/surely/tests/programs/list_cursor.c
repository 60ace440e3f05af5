// Popping a list leaves its cursor on the node that was freed.
// goal: heap-error
// input: stdin 6
// verdict: robust
// replay: no
#include <stdio.h>
#include <stdlib.h>

static struct node { int value; struct node *next; } *head, *cursor;

int main(void) {
    int sum = 0;
    for (int command; (command = getchar()) != EOF;) {
        struct node *node = head;
        switch (command) {
        case 'a': head = malloc(sizeof *head), *head = (struct node){sum, node}; break;
        case 'p': if (node) head = node->next, free(node); break;
        case 'r': cursor = head; break;
        case 'n': if (cursor) cursor = cursor->next; break;
        case 's': if (cursor) sum += cursor->value + 1; break;
        default: return 1;
        }
    }
    return sum;
}
