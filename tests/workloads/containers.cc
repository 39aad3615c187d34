// Allocates through new and the standard containers, and throws across the allocator's callers.
#include <cstdio>
#include <list>
#include <memory>
#include <stdexcept>
#include <sys/prctl.h>
#include <unistd.h>
#include <vector>

namespace grid
{
char cells[100 * 65536];
}

struct Node {
    char bytes[200];
};

int main()
{
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
    const size_t page = static_cast<size_t>(getpagesize());
    std::vector<char> vector(400 * page, 1);           // VECTOR
    auto array = std::make_unique<char[]>(300 * page); // UNIQUE
    std::list<Node> list;
    for (size_t i = 0; i < page; i++)
        list.emplace_back(); // LIST
    for (size_t i = 0; i < 100; i++)
        static_cast<volatile char *>(grid::cells)[i * page] = vector[i] + array[i];
    try {
        throw std::runtime_error("caught");
    } catch (const std::exception &error) {
        std::puts(error.what());
    }
}
