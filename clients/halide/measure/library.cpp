#include "clients/halide/measure/library.hpp"

#include "clients/halide/measure/clocks.hpp"
#include "clients/halide/support/project.hpp"

#include <dlfcn.h>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <sys/resource.h>
#include <sys/sendfile.h>
#include <unistd.h>

namespace ccgym
{
namespace
{

struct Hollow : IRMutator {
  private:
    using IRMutator::visit;
    Stmt visit(const ProducerConsumer *) override
    {
        return Evaluate::make(0);
    }
};

/// The runner has the runtime. The checks stay, as they are what keeps a candidate in its buffers.
Target library_target(Target target)
{
    for (Target::Feature feature :
         {Target::JIT, Target::UserContext, Target::NoAsserts, Target::NoBoundsQuery})
        target = target.without_feature(feature);
    return target.with_feature(Target::NoRuntime);
}

/// Makes what a runner takes: a shared library, or for another machine an object or an archive.
/// A generator's library has a runtime of its own, which may refer to what no run needs, as under
/// msan. So it is bound lazily.
void pack(const Graph &graph, const std::vector<std::string> &objects, int into,
          const char *binding = "-Wl,-z,now")
{
    err problem;
    char *dir = file_make_temp_dir(&problem);
    if (!dir)
        throw Failure(problem.text);
    std::string library = std::string(dir) + "/candidate";
    std::vector<std::string> words = objects;
    bool is_made = true;
    if (!graph.machine.is_remote) {
        words.insert(words.begin(), {"cc", "-shared", "-o", library, binding,
                                     "-Wl,--hash-style=both,--whole-archive"});
        words.insert(words.end(), {"-Wl,--no-whole-archive", "-lm"});
        is_made = run_program(words);
    } else if (objects.size() == 1) {
        library = objects[0];
    } else {
        words.insert(words.begin(), {"ar", "qcs", library});
        is_made = run_program(words);
    }
    const int packed = is_made ? open(library.c_str(), O_RDONLY) : -1;
    file_remove(AT_FDCWD, dir);
    if (packed < 0 || sendfile(into, packed, nullptr, INT32_MAX) <= 0)
        throw Failure(std::string(graph.machine.is_remote ? "ar" : "cc") +
                      " cannot link it in $TMPDIR, or is not installed");
}

void compile(const Graph &graph, Pipeline &pipeline, Build build, int into = TIMER_LIBRARY_FD)
{
    std::vector<Argument> arguments;
    arguments.reserve(graph.inputs.size());
    for (const InferredArgument &input : graph.inputs)
        arguments.push_back(input.arg);
    const MemoryFile file;
    const std::string object = shared_path(file.fd);
    const Target target = library_target(graph.target);
    pipeline.compile_to_object(object, arguments, "ccgym_candidate",
                               build == WITH_STRICT_FLOAT ? target.with_feature(Target::StrictFloat)
                                                          : target);
    pack(graph, {object}, into);
}

/// Halide's own autoschedulers are beside its library, or on Debian in a folder there.
void load_autoscheduler(std::string name)
{
    Dl_info library{};
    dladdr(reinterpret_cast<void *>(&get_host_target), &library);
    std::string dir = library.dli_fname ? library.dli_fname : "";
    dir.erase(dir.rfind('/') + 1);
    name[0] = char(std::tolower(name[0]));
    std::string file = "libautoschedule_" + name + ".so";
    for (const std::string &place :
         {dir, dir + "halide" + std::to_string(CCGYM_HALIDE_MAJOR) + "/", std::string()})
        if (dlopen((place + file).c_str(), RTLD_LAZY))
            return;
    throw Failure(file + " is not installed");
}

void limit_growth(size_t bytes)
{
    size_t pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlim_t most = pages * getpagesize() + bytes;
    const rlimit limit{most, most};
    setrlimit(RLIMIT_AS, &limit);
}

} // namespace

std::unique_ptr<Child> build_plan(const Graph &graph, const Plan &plan, Build build,
                                  const MemoryFile &into)
{
    auto body = [&] {
        Pipeline pipeline = graph.pipeline;
        follow(graph, plan);
        Hollow hollow;
        if (build == ONLY_BOUNDS)
            pipeline.add_custom_lowering_pass(&hollow, [] {});
        compile(graph, pipeline, build);
    };
    return std::make_unique<Child>(body, std::vector{into.fd});
}

std::unique_ptr<Child> build_with_clocks(const Graph &graph, const Plan &plan,
                                         const Schedule &schedule, Clocks clocks,
                                         const MemoryFile &into)
{
    auto body = [&] {
        Pipeline pipeline = graph.pipeline;
        ClockPass pass(graph, schedule, clocks, follow(graph, plan));
        pipeline.add_custom_lowering_pass(&pass, [] {});
        compile(graph, pipeline, AS_SHIPPED);
    };
    return std::make_unique<Child>(body, std::vector{into.fd});
}

std::unique_ptr<Child> build_rival(const Graph &graph, const std::string &name, size_t memory,
                                   const MemoryFile &into, const MemoryFile *strict)
{
    auto body = [&] {
        Pipeline pipeline = graph.pipeline;
        limit_growth(memory);
        follow_rival(graph, name);
        compile(graph, pipeline, AS_SHIPPED);
        if (strict)
            compile(graph, pipeline, WITH_STRICT_FLOAT, TIMER_LIBRARY_FD + 1);
    };
    return std::make_unique<Child>(body, std::vector{into.fd, strict ? strict->fd : into.fd});
}

std::unique_ptr<Child> build_emitted(const Graph &graph, const std::string &pattern,
                                     const MemoryFile &into)
{
    auto body = [&] {
        const std::filesystem::path path(pattern);
        std::vector<std::string> objects;
        for (const auto &entry : std::filesystem::directory_iterator(path.parent_path()))
            if (entry.path().extension() == path.extension())
                objects.push_back(entry.path());
        pack(graph, objects, TIMER_LIBRARY_FD, "-Wl,-z,lazy");
    };
    return std::make_unique<Child>(body, std::vector{into.fd});
}

std::string follow_rival(const Graph &graph, const std::string &name)
{
    Pipeline pipeline = graph.pipeline;
    load_autoscheduler(name);
    return run_autoscheduler(pipeline, graph.target, name, graph.machine.threads).schedule_source;
}

} // namespace ccgym
