/* A few calls, some worth inlining and some not. */
int report(int value);

static int twice(int value)
{
    return value + value;
}

static int spread(int value)
{
    return report(value) + report(value + 1) * report(value + 2) - report(value * 7);
}

int first(int value)
{
    return twice(value) + spread(value);
}

int second(int value)
{
    return spread(twice(value)) ^ spread(3);
}
