/* A console such as firmware has: it splits lines into words, and carries out commands. */
#ifndef PLACE
#define PLACE
#endif
#define APART __attribute__((noinline))

unsigned serve(unsigned rounds);

static struct {
    unsigned char bytes[64];
    unsigned head, sum;
} ring;
static int cells[12];

APART static void put(int byte)
{
    ring.bytes[ring.head++ % sizeof ring.bytes] = (unsigned char)byte;
    for (int bit = 0; bit < 8; bit++, byte >>= 1)
        ring.sum = (ring.sum ^ (unsigned)byte) & 1 ? ring.sum >> 1 ^ 0xa001 : ring.sum >> 1;
}

APART static void print(int number, int base, int width)
{
    char digits[12];
    int count = 0;
    if (number < 0)
        put('-');
    for (number = number < 0 ? -number : number; number || !count; number /= base)
        digits[count++] = (char)(number % base + (number % base > 9 ? 'a' - 10 : '0'));
    while (width-- > count)
        put(' ');
    while (count)
        put(digits[--count]);
}

APART static int scan(const char **text)
{
    int number = 0, base = 10, sign = 1;
    while (**text == ' ')
        ++*text;
    if (**text == '-')
        sign = -1, ++*text;
    if (**text == 'x')
        base = 16, ++*text;
    for (; (**text >= '0' && **text <= '9') || (base > 10 && **text >= 'a'); ++*text)
        number = number * base + (**text > '9' ? **text - 'a' + 10 : **text - '0');
    return sign * number;
}

APART static void sort(int *items, int count, int order)
{
    for (int i = 1; i < count; i++)
        for (int k = i; k && (order ? items[k] > items[k - 1] : items[k] < items[k - 1]); k--) {
            int other = items[k];
            items[k] = items[k - 1];
            items[k - 1] = other;
        }
}

PLACE APART static void obey(const char *line, int count)
{
    for (int command; (command = (unsigned char)*line++);) {
        if (command == 's') {
            for (int i = 0; i < count && *line != ';'; i++)
                cells[i] += scan(&line);
        } else if (command == 'u' || command == 'd') {
            sort(cells, count, command == 'd');
        } else if (command == 'p' || command == 'h') {
            for (int i = 0; i < count; i++)
                print(cells[i], command == 'h' ? 16 : 10, i % 4 ? 6 : 9);
        } else if (command == 'm') {
            for (int i = 1, by = scan(&line); i < count - 1; i++)
                cells[i] = (cells[i - 1] + cells[i + 1] + cells[i] * by) / (by + 2);
        }
        put(command == ';' ? '\n' : command);
    }
}

unsigned serve(unsigned rounds)
{
    for (unsigned i = 0; i < rounds; i++) {
        obey("s 12 -7 x1f 300 -x2a 5 81;u;p;m 3;d;h;", 8 + (int)(i % 4));
        obey(i % 2 ? "s 9 9;m 1;p" : "d;h", 5);
        print((int)ring.head, 10, scan(&(const char *){"4"}));
    }
    return ring.sum;
}
