// Counts and sorts the words of standard input with std::map, std::string and std::sort.
#include <algorithm>
#include <iostream>
#include <map>
#include <string>
#include <vector>

int main() {
    std::ios::sync_with_stdio(false);
    std::map<std::string, int> counts;
    std::vector<std::string> pairs;
    for (std::string last, word; std::cin >> word; last = word) {
        counts[word]++;
        pairs.push_back(last + " and then " + word);
    }
    std::sort(pairs.begin(), pairs.end());
    std::cout << counts.size() << ' ' << std::unique(pairs.begin(), pairs.end()) - pairs.begin() << '\n';
    return counts.empty();
}
