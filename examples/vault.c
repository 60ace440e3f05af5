// Serves one request of three bytes: a letter and two numbers. docs/tutorial.md asks questions about it.
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

void open_vault(void) { puts("open"); }
void wipe(void) { puts("wiped"); }

// The first bug: this divides by zero if `people` is 0.
void share(int total, int people) { printf("%d each\n", total / people); }

// The second bug: the secret is the sum of two random numbers from 0 to 3, so it is easy to guess.
void log_in(int guess) {
    unsigned char dice[2];
    if (getrandom(dice, sizeof dice, 0) != sizeof dice) return;
    if (guess == dice[0] % 4 + dice[1] % 4) open_vault();
}

// Not a bug: two bytes cannot add up to 1000.
void reset(int first, int second) {
    if (first + second == 1000) wipe();
}

int main(void) {
    unsigned char request[3];
    if (read(STDIN_FILENO, request, sizeof request) != sizeof request) return 1;
    if (request[0] == 's') share(request[1], request[2]);
    if (request[0] == 'l') log_in(request[1]);
    if (request[0] == 'r') reset(request[1], request[2]);
    return 0;
}
