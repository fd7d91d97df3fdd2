#include "clients/halide/support/say.hpp"

#include "clients/halide/support/project.hpp"

namespace ccgym
{
namespace
{

bool has_open_line;

} // namespace

void say(const std::string &text)
{
    char *escaped = text_escaped(text.substr(0, text.find_last_not_of('\n') + 1).c_str());
    std::fprintf(stderr, "%sccgym: %s\n", has_open_line ? "\r\033[K" : "", escaped);
    has_open_line = false;
    std::free(escaped);
}

void say_for_now(const std::string &text)
{
    std::fprintf(stderr, "\r\033[Kccgym: %s", text.c_str());
    has_open_line = true;
}

std::string format(const char *pattern, ...)
{
    char text[512];
    va_list args;
    va_start(args, pattern);
    std::vsnprintf(text, sizeof text, pattern, args);
    va_end(args);
    return text;
}

} // namespace ccgym
