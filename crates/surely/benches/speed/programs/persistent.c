// Runs a case's `main` in AFL++'s persistent mode, with the input in shared memory.
// Link it with --wrap=main and --wrap=read.
#include <string.h>
#include <unistd.h>

__AFL_FUZZ_INIT();

int __real_main(void);
ssize_t __real_read(int descriptor, void *buffer, size_t size);

ssize_t __wrap_read(int descriptor, void *buffer, size_t size) {
    if (descriptor != 0 || !__afl_fuzz_ptr) return __real_read(descriptor, buffer, size);
    memcpy(buffer, __afl_fuzz_ptr, size);
    return size;
}

int __wrap_main(void) {
    __AFL_INIT();
    while (__AFL_LOOP(100000)) __real_main();
    return 0;
}
