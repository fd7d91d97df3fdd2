#include "shared.hpp"

static long twice(Stack<long> &stack, long n)
{
    stack.push(n);
    stack.push(mix(n, n + 1));
    return stack.fold(n) % 1013;
}

long right(long n)
{
    Stack<long> stack;
    long sum = twice(stack, n);
    sum += twice(stack, sum);
    stack.push(sum);
    return mix(stack.fold(3), 5) + stack.pop();
}
