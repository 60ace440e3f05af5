// goal: exit:0
// input: none
// verdict: fragile
// only: x86-64 O0
// luck: pid
// Text that waits in a stream's buffer ends up in a file, whose size the program then looks at.
#include "case.h"
#include <fcntl.h>
int main(void) {
    printf("%d", getpid());
    dup2(open("captured", O_CREAT | O_RDWR, 0600), 1);
    fflush(stdout);
    return lseek(1, 0, SEEK_CUR) > 3;
}
