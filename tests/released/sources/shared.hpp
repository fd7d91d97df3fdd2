// A small project with no headers but its own, so that it compiles quickly and for any target.
#pragma once

template <typename T> struct Stack {
    T items[64];
    int count = 0;
    bool empty() const
    {
        return count == 0;
    }
    void push(T item)
    {
        items[count < 63 ? count++ : count] = item;
    }
    T pop()
    {
        return empty() ? T() : items[--count];
    }
    T fold(T seed)
    {
        while (!empty())
            seed = seed * 31 + pop();
        return seed;
    }
};

inline long mix(long a, long b)
{
    for (int round = 0; round < 5; round++)
        a = (a ^ b >> round) * 40503 % 1000003 + b % (round + 7);
    return a;
}

long left(long n), right(long n);
