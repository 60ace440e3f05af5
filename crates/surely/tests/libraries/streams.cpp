// input: stdin 6
// verdict: robust
// A word and a number come through iostreams, and go through a map and a virtual call.
#include "case.h"
#include <iostream>
#include <map>
#include <string>
struct Command { virtual int run(int) = 0; };
struct Double : Command { int run(int n) override { return 2 * n; } };
struct Negate : Command { int run(int n) override { return -n; } };
int main() {
    std::map<std::string, Command *> commands{ { "dbl", new Double }, { "neg", new Negate } };
    std::string name;
    int n;
    if (!(std::cin >> name) || !commands.count(name) || !(std::cin >> n)) return 1;
    std::cout << "running " << commands.size() << std::endl;
    if (commands[name]->run(n) == 84) bug();
}
