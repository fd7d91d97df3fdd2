#include "model/kernel.h"

#ifdef __FAST_MATH__
#error "with -ffast-math, a model's advice would depend on the CPU"
#endif

#define NAME portable
#define LANES 4
#define TARGET
#include "model/kernel_body.h"

#ifdef __x86_64__
#define NAME avx2
#define LANES 8
#define TARGET __attribute__((target("avx2")))
#include "model/kernel_body.h"

#define NAME avx512
#define LANES 16
#define TARGET __attribute__((target("avx512f")))
#include "model/kernel_body.h"
#endif

const struct kernel *kernels_available(void)
{
#ifdef __x86_64__
    static const struct kernel all[] = {KERNEL(avx512), KERNEL(avx2), KERNEL(portable), {0}};
    return __builtin_cpu_supports("avx512f") ? all
           : __builtin_cpu_supports("avx2")  ? all + 1
                                             : all + 2;
#else
    static const struct kernel all[] = {KERNEL(portable), {0}};
    return all;
#endif
}
