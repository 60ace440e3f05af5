// A model of CVE-2019-20839 in libvncserver: a socket's name is copied, unchecked, into 108 bytes.
#include <string.h>
#include <sys/un.h>
#include <unistd.h>

#define FUNCTION __attribute__((noipa))

static char name[161];

FUNCTION static int open_socket(const struct sockaddr_un *address) { return address->sun_path[0] ? 3 : -1; }

FUNCTION static int connect_to(const char *path) {
    struct sockaddr_un address;
#ifdef FIXED
    if (strlen(path) >= sizeof address.sun_path) return -1;
#endif
    strcpy(address.sun_path, path);
    return open_socket(&address);
}

int main(void) {
    if (read(0, name, sizeof name - 1) < 0) return 2;
    _exit(connect_to(name) < 0);
}
