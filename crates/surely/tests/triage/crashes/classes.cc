// The input picks a line. From `d` on, an object is used as a class that it is not.
#include <unistd.h>

struct Base { virtual int get() { return 0; } };
struct Other { virtual int more() { return 0; } };
struct Single : Base {};
struct Both : Other, Single {};
struct Shared : virtual Base {};

Base *volatile object;

int main() {
    char line = 0;
    Base base;
    Single single;
    Both both;
    Shared shared;
    if (read(0, &line, 1) != 1) return 0;
    switch (line) {
    case 'a': object = &single; return static_cast<Single *>(object)->get();
    case 'b': object = &both; return static_cast<Both *>(object)->more() + object->get();
    case 'c': object = &shared; return object->get();
    case 'd': object = &base; return static_cast<Single *>(object)->get();
    case 'e': object = &both; return reinterpret_cast<Other *>(object)->more();
    case 'f': object = reinterpret_cast<Base *>(&both); return object->get();
    }
}
