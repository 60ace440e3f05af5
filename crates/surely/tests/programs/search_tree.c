// Seven keys must make a perfectly balanced tree.
// input: stdin 7
// verdict: robust
// witness: 64626661636567
#include <stdlib.h>
#include "case.h"

struct tree { unsigned char key; struct tree *left, *right; };

static struct tree *insert(struct tree *tree, unsigned char key) {
    if (!tree) (tree = calloc(1, sizeof *tree))->key = key;
    else if (key < tree->key) tree->left = insert(tree->left, key);
    else if (key > tree->key) tree->right = insert(tree->right, key);
    return tree;
}

static int is_full(struct tree *tree, int height) {
    return height ? tree && is_full(tree->left, height - 1) && is_full(tree->right, height - 1) : !tree;
}

int main(void) {
    struct tree *root = 0;
    for (unsigned char key; read(0, &key, 1) == 1;) root = insert(root, key);
    if (is_full(root, 3)) bug();
}
