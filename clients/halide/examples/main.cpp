#include "clients/halide/support/shim.hpp"

int main(int count, char **args)
{
    return ccgym::run_generators(count, args);
}
