// Ordinary C++ with long names: a map of strings, two sorts with lambdas, and a regex.
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <regex>
#include <string>
#include <vector>

namespace text
{

using Words = std::vector<std::string>;

__attribute__((noinline)) Words invent(int count)
{
    Words words;
    for (int i = 0; i < count; i++)
        words.push_back("a rather long word number " + std::to_string(i * 7919 % 5003));
    return words;
}

__attribute__((noinline)) size_t count_distinct(const Words &words)
{
    std::map<std::string, int> counts;
    for (const std::string &word : words)
        counts[word]++; // the line that asks for the map's work
    return counts.size();
}

__attribute__((noinline)) size_t sort_twice(Words words)
{
    std::sort(words.begin(), words.end(), [](const std::string &a, const std::string &b) { return a > b; });
    std::sort(words.begin(), words.end(), [](const std::string &a, const std::string &b) { return a < b; });
    return words[0].size();
}

__attribute__((noinline)) size_t count_matches(const Words &words)
{
    const std::regex pattern("(long|short) word [a-z]+ [0-9]*7");
    size_t count = 0;
    for (size_t i = 0; i < words.size(); i += 4)
        count += std::regex_search(words[i], pattern);
    return count;
}

} // namespace text

int main(int argc, char **argv)
{
    size_t sum = 0;
    for (int round = argc > 1 ? atoi(argv[1]) : 20; round > 0; round--) {
        const text::Words words = text::invent(20000);
        sum += text::count_distinct(words) + text::sort_twice(words) + text::count_matches(words);
    }
    printf("%zu\n", sum);
}
