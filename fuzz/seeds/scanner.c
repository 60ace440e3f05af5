// Applies the format in its argument to its input, and exits with the count of fields. It has just enough of
// glibc's names, in glibc's order, for `sscanf` to be modelled.
#define KEPT __attribute__((noipa))
int sscanf(const char *, const char *, ...);

static long call(long number, long first, void *second, long third) {
    __asm__ volatile("syscall" : "+a"(number) : "D"(first), "S"(second), "d"(third) : "rcx", "r11", "memory");
    return number;
}

KEPT int main(int count, char **arguments) {
    static char text[8], fields[4][8];
    call(0, 0, text, sizeof text - 1);
    return sscanf(text, arguments[1], fields[0], fields[1], fields[2], fields[3]);
}

KEPT void __libc_start_main(long *stack) { call(60, main(*stack, (char **)stack + 1), 0, 0); }
KEPT int sscanf(const char *text, const char *format, ...) { return -1; }
KEPT int *__errno_location(void) { static int error; return &error; }
KEPT void *__ctype_b_loc(void) { static short classes[1], *table = classes; return &table; }
__asm__(".globl _start\n_start: mov %rsp, %rdi\ncall __libc_start_main");
