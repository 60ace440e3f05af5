// The first byte of the input picks a line, and the second is a number. Each line is right for some numbers only.
#include <alloca.h>
#include <sanitizer/asan_interface.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <stdexcept>

char table[13], digits[40] = "123456789012345678901234567890123456789";
short words[5];
void *volatile kept;
volatile long sink;
jmp_buf landing;

template <typename T> __attribute__((noinline)) T *hidden(T *pointer) { return (T *)(kept = (void *)pointer); }
template <typename T> T *block(int size) { return hidden((T *)malloc(size)); }
__attribute__((noinline)) char *escaped() { char gone[8]; return hidden(gone); }
__attribute__((noinline)) void leave(int how) { char own[40]; hidden(own); if (how) longjmp(landing, 1); throw std::range_error(""); }
__attribute__((noinline)) void reuse() { char wide[400]; memset(hidden(wide), 1, sizeof wide); }

__attribute__((noinline)) void run(int line, int n) {
    char local[20] = "", large[600], *p;
    switch (line) {
    case 'a': hidden(local)[n] = 1; break;
    case 'b': sink = hidden(local)[n]; break;
    case 'c': hidden(table)[n] = 1; break;
    case 'd': sink = hidden(words)[n / 2]; break;
    case 'e': block<char>(13)[n] = 1; break;
    case 'f': sink = block<int>(22)[n / 4]; break;
    case 'g': sink = block<char>(13)[-(n > 12)]; break;
    case 'h': p = block<char>(30); if (n > 12) free(p); sink = hidden(p)[n]; if (n > 12) abort(); break;
    case 'i': p = block<char>(30); free(p); if (n > 12) free(hidden(p)); break;
    case 'j': free(block<char>(30) + n); break;
    case 'k': memcpy(hidden(local), digits, n); break;
    case 'l': memcpy(hidden(large), hidden(table), n); break;
    case 'm': memset(block<char>(13), 0, n); break;
    case 'n': strcpy(hidden(local), hidden(digits) + 39 - n); break;
    case 'o': sink = memcmp(hidden(local), digits, n); break;
    case 'p': memset(table, 'x', n > 12 ? 13 : n); sink = strlen(hidden(table)); break;
    case 'q': sprintf(hidden(local), "%d%.*s", 1, n, digits); break;
    case 'r': sink = read(0, hidden(local), n); break;
    case 's': hidden((char *)alloca(13 + !n))[n] = 1; break;
    case 't': { char inner[24]; p = hidden(inner); if (n < 13) p = local; } hidden(p)[0] = 1; break;
    case 'u': p = n > 12 ? escaped() : local; hidden(p)[0] = 1; break;
    case 'v': p = hidden(new char[5]); if (n > 12) free(p); else delete[] p; break;
    case 'w': memcpy(hidden(large), hidden(large) + 12, n); break;
    case 'x': p = block<char>(64); ASAN_POISON_MEMORY_REGION(p + 13, 51); sink = p[n]; break;
    case 'y': if (!setjmp(landing)) leave(1); reuse(); hidden(large)[587 + n] = 1; break;
    case 'z': try { leave(0); } catch (...) {} reuse(); hidden(large)[587 + n] = 1; break;
    case 'A': if (block<unsigned char>(40)[n] != 0xbe) abort(); break;
    case 'B': p = block<char>(8); kept = realloc(p, 13); sink = ((char *)kept)[n]; break;
    case 'C': kept = malloc(n > 12 ? 1ul << 50 : n); break;
    }
}

int main() {
    unsigned char input[2];
    if (read(0, input, 2) == 2) run(input[0], input[1]);
}
