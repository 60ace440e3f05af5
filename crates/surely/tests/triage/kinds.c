/* The input's first byte picks one way to go wrong. Each has a function of its own. */
#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static char input[256];
static long size;
static volatile int zero;
static char *volatile null, *volatile wild = (char *)0x100000;

int null_read(void) { return *null; }
void null_write(void) { *null = 1; }
void null_jump(void) { ((void (*)(void))null)(); }
int wild_read(void) { return *wild; }
void wild_write(void) { *wild = 1; }
void wild_jump(void) { ((void (*)(void))wild)(); }
int in_library(void) { return strlen(null); }
int division(void) { return size / zero; }
void aborts(void) { abort(); }
void asserts(void) { assert(zero); }
void traps(void) { __builtin_trap(); }
void signals(void) { raise(SIGUSR1); }
void smashes(void) { char name[8]; memset(name, 'A', 24 + zero); }
void fortified(void) { char name[8]; __builtin___memcpy_chk(name, input, 9 + zero, sizeof name); }
int reads_past(void) { return ((char *)calloc(8, 1))[8]; }
void writes_past(void) { ((char *)malloc(8))[8] = 1; }
int reads_freed(void) { char *block = malloc(8); free(block); return *block; }
void writes_freed(void) { char *block = malloc(8); free(block); *block = 1; }
void frees_twice(void) { char *block = malloc(8); free(block); free(block); }
void frees_inside(void) { free((char *)malloc(64) + 1); }

int pong(int);
int ping(int depth) { volatile char room[4000]; room[0] = 1; return pong(depth) + room[0]; }
int pong(int depth) { volatile char room[3000]; room[0] = 1; return ping(depth) + room[0]; }

void by_pid(void) { if (getpid() % 4 < input[1] % 4) abort(); }
void by_env(void) { if (!getenv("SURELY_TEST_UNSET")) abort(); }
void forever(void) { for (volatile unsigned long turn = 1; turn; turn++) {} }
void threads(void) { fork(); }
/* The analysis takes the program to be alone, and so this is a real run that contradicts it. */
void when_traced(void) { struct rlimit core; getrlimit(RLIMIT_CORE, &core); if (core.rlim_max <= 1) abort(); }
/* It crashes if it finds its settings and no litter, and then leaves some. */
void litters(void) {
    if (access("settings", R_OK) || !access("litter", F_OK)) return;
    fclose(fopen("litter", "w"));
    abort();
}

int main(int count, char **arguments) {
    if (count > 2) size = strlen(strncpy(input, arguments[2], sizeof input - 1));
    else size = fread(input, 1, sizeof input, count > 1 ? fopen(arguments[1], "r") : stdin);
    switch (input[0]) {
    case 'a': null_read(); break;
    case 'b': null_write(); break;
    case 'c': null_jump(); break;
    case 'd': wild_read(); break;
    case 'e': wild_write(); break;
    case 'f': wild_jump(); break;
    case 'g': in_library(); break;
    case 'h': division(); break;
    case 'i': aborts(); break;
    case 'j': asserts(); break;
    case 'k': traps(); break;
    case 'l': signals(); break;
    case 'm': smashes(); break;
    case 'n': fortified(); break;
    case 'o': reads_past(); break;
    case 'p': writes_past(); break;
    case 'q': reads_freed(); break;
    case 'r': writes_freed(); break;
    case 's': frees_twice(); break;
    case 't': frees_inside(); break;
    case 'u': ping(0); break;
    case 'v': pong(0); break;
    case 'P': by_pid(); break;
    case 'E': by_env(); break;
    case 'F': forever(); break;
    case 'T': threads(); break;
    case 'D': when_traced(); break;
    case 'L': litters(); break;
    }
    return 0;
}
