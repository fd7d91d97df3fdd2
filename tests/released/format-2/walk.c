long visit(long), leave(long), enter(long);

long walk(long n, long a, long b)
{
    long c = visit(n), d = visit(a), e = visit(b);
    if (c > d)
        return leave(c + e + n);
    if (d > e)
        return enter(d + a + c);
    return n ? leave(e + b + d) : enter(a + b + c);
}

long sum(const long *values, long n)
{
    long total = 0;
    for (long i = 0; i < n; i++)
        total += visit(values[i]) * 70001 + visit(total) * n;
    return total;
}
