#include "clients/halide/pipeline/machine.hpp"

#include <sched.h>
#include <unistd.h>

namespace ccgym
{
namespace
{

double cache_size(int name, double otherwise)
{
    long size = sysconf(name);
    return size > 0 ? double(size) : otherwise;
}

} // namespace

int thread_count()
{
    static const int count = [] {
        cpu_set_t allowed;
        int threads = int(std::strtol(get_env_variable("HL_NUM_THREADS").c_str(), nullptr, 10));
        return threads > 0                                           ? threads
               : sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed)
                                                                     : 1;
    }();
    return count;
}

Machine Machine::here()
{
    const Machine typical = usual(get_host_target(), thread_count());
    return {typical.threads, cache_size(_SC_LEVEL1_DCACHE_SIZE, typical.first_cache),
            cache_size(_SC_LEVEL2_CACHE_SIZE, typical.second_cache),
            std::min<double>(cache_size(_SC_LEVEL3_CACHE_SIZE, typical.last_cache), 16 << 20)};
}

Machine Machine::usual(const Target &target, int threads)
{
    return target.arch == Target::X86 ? Machine{threads, 32 << 10, 512 << 10, 16 << 20}
                                      : Machine{threads, 32 << 10, 256 << 10, 4 << 20};
}

} // namespace ccgym
