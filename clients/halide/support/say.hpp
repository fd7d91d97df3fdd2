// Messages on stderr.
#pragma once

#include <string>

namespace ccgym
{

/// One line, escaped.
void say(const std::string &text);
/// On a terminal, a line that the next one replaces.
void say_for_now(const std::string &text);
__attribute__((format(printf, 1, 2))) std::string format(const char *pattern, ...);

} // namespace ccgym
