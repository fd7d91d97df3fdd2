#include "shared.hpp"

extern "C" int printf(const char *format, ...);

int main(int count, char **)
{
    printf("%ld\n", left(count + 3) + right(count));
}
