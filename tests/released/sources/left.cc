#include "shared.hpp"

long left(long n)
{
    Stack<long> stack;
    for (long i = 0; i < n; i++)
        stack.push(mix(i, n));
    stack.push(mix(stack.pop(), 3));
    long first = stack.fold(1) % 1009;
    stack.push(first);
    return mix(stack.fold(2), stack.pop());
}
