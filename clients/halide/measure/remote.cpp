#include "clients/halide/measure/remote.hpp"

#include "clients/halide/support/project.hpp"
#include "clients/halide/support/say.hpp"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

namespace ccgym
{
namespace
{

std::string compiler_for(const Target &target, const Options &options)
{
    const Target host = get_host_target();
    if (target.os != Target::Linux && target.os != Target::Android)
        throw Failure("--runner is for Linux and Android, and " + target.to_string() +
                      " is something else");
    if (!options.cc.empty())
        return options.cc;
    if (target.os == Target::Linux && target.arch == host.arch && target.bits == host.bits)
        return "cc";
    if (target.os == Target::Linux && target.arch == Target::ARM)
        return target.bits == 64 ? "aarch64-linux-gnu-gcc" : "arm-linux-gnueabihf-gcc";
    throw Failure("name a C compiler for " + target.to_string() + " with --cc");
}

/// What each of a target's programs has, apart from its candidate.
std::string support_of(const Target &target, const Options &options, const char *part)
{
    return options.scratch + "/" + target.to_string() + "." + part + ".o";
}

/// As halide_can_use_target_features takes them.
timer_features features_of(const Target &target)
{
    static_assert(Target::FeatureEnd <= 8 * sizeof(timer_features::words));
    timer_features features{(Target::FeatureEnd + 63) / 64, {}};
    for (int feature = 0; feature < Target::FeatureEnd; feature++)
        features.words[feature / 64] |= uint64_t(target.has_feature(Target::Feature(feature)))
                                        << feature % 64;
    return features;
}

/// A program that is running on the other machine.
class Program
{
  public:
    /// Without a library, it only says what the machine is like.
    Program(const Target &target, const Options &options, const std::string &library)
    {
        const std::string path = format("%s/ccgym-candidate-%d", options.scratch.c_str(), getpid());
        std::vector<std::string> link{"sh",
                                      own_file("link-remote"),
                                      compiler_for(target, options),
                                      target.os == Target::Android ? "-llog" : "-static",
                                      path,
                                      library,
                                      support_of(target, options, "main"),
                                      support_of(target, options, "runtime")};
        link.insert(link.end(), options.libraries.begin(), options.libraries.end());
        if (!run_program(link))
            throw Failure("cannot link a program for " + target.to_string() +
                          " (--link adds your own objects)");
        int there[2], back[2];
        if (pipe(there) < 0 || pipe(back) < 0)
            throw Failure(std::string("cannot make a pipe: ") + std::strerror(errno));
        start_program({"sh", "-c", options.runner + " \"$@\"", "runner", path}, there[0], back[1]);
        close(there[0]);
        close(back[1]);
        to = there[1];
        from = fdopen(back[0], "r");
        // What copies the program may print too.
        std::string printed;
        for (int letter; !ends_with(printed, TIMER_GREETING); printed += char(letter))
            if ((letter = std::fgetc(from)) == EOF)
                throw Failure(
                    (std::fputs(printed.c_str(), stderr), "the runner did not start the program"));
        unlink(path.c_str());
        const timer_features features = features_of(target);
        if (!put(&features, sizeof features) || !get(&hello, sizeof hello))
            throw Failure("the runner does not pass stdin on to the program");
    }

    bool put(const void *bytes, size_t size) const
    {
        return file_write_fd(to, bytes, size);
    }
    bool get(void *bytes, size_t size) const
    {
        return std::fread(bytes, 1, size, from) == size;
    }

    timer_hello hello{};

  private:
    int to;
    FILE *from;
};

struct Relay {
    const Program program;
    timer_control &control;
    const uint64_t data_size = uint64_t(lseek(TIMER_DATA_FD, 0, SEEK_END));
    uint8_t *const data = static_cast<uint8_t *>(
        mmap(nullptr, data_size, PROT_READ | PROT_WRITE, MAP_SHARED, TIMER_DATA_FD, 0));
    std::set<int64_t> sent = {}; ///< the offsets of the inputs that the program has

    bool send(const timer_request &request)
    {
        for (uint32_t i = 0; i < control.argument_count; i++) {
            timer_argument &argument = control.arguments[i];
            argument.follows = i < control.input_count && argument.is_buffer &&
                               argument.offset >= 0 &&
                               (sent.insert(argument.offset).second || control.are_inputs_new);
        }
        bool ok = program.put(&request, sizeof request) &&
                  program.put(&data_size, sizeof data_size) &&
                  program.put(&control, timer_control_size(&control));
        for (uint32_t i = 0; i < control.input_count; i++)
            if (const timer_argument &argument = control.arguments[i]; argument.follows)
                ok = ok && program.put(data + argument.offset, argument.bytes);
        return ok;
    }

    bool receive(const timer_request &request, timer_reply &reply) const
    {
        if (!program.get(&reply, sizeof reply))
            return false;
        reply.cause[sizeof reply.cause - 1] = '\0';
        if (reply.verdict)
            return reply.verdict <= SLOW;
        bool ok = program.get(control.parts, control.part_count * sizeof *control.parts);
        for (uint32_t i = 0; i < control.argument_count; i++) {
            timer_argument &argument = control.arguments[i];
            ok = ok && program.get(argument.dims, sizeof argument.dims);
            if (timer_returns(&control, i, &request))
                ok = ok && program.get(data + argument.offset - TIMER_GUARD_BYTES,
                                       argument.bytes + 2 * TIMER_GUARD_BYTES);
        }
        return ok;
    }
};

timer_hello greet(const Target &target, const Options &options)
{
    const std::string cc = compiler_for(target, options);
    MemoryFile shared;
    auto &hello = *static_cast<timer_hello *>(shared.map(sizeof(timer_hello)));
    auto body = [&] {
        compile_standalone_runtime(support_of(target, options, "runtime"),
                                   target.without_feature(Target::NoRuntime));
        if (!run_program({"sh", "-c", cc + " \"$@\"", "sh", "-O2", "-w", "-fPIC", "-D_GNU_SOURCE",
                          "-c", own_file("remote", ".c"), "-o",
                          support_of(target, options, "main")}))
            throw Failure("cannot compile for " + target.to_string() + " with " + cc +
                          " (--cc names another)");
        hello = Program(target, options, "").hello;
    };
    const Insistence insistence;
    Child child(body, {});
    if (!child.await(relay_seconds))
        throw Failure(child.verdict == SLOW ? "the runner did not start the program in two minutes"
                                            : child.cause + child.printed_lines());
    return hello;
}

/// The library that a generator writes for several targets asks the same question.
bool can_run_here(const Target &target)
{
    void *runtime = dlopen(own_file("runner", ".so").c_str(), RTLD_NOW);
    if (!runtime)
        throw Failure(dlerror());
    const timer_features features = features_of(target);
    return reinterpret_cast<halide_can_use_target_features_t>(
        dlsym(runtime, "halide_can_use_target_features"))(int(features.count), features.words);
}

} // namespace

std::pair<Machine, bool> machine_for(const Target &target, const Options &options)
{
    if (const Target host = get_host_target(); options.runner.empty()) {
        if (target.arch != host.arch || target.os != host.os || target.bits != host.bits)
            throw Failure("schedules are timed on this machine's CPU, and " + target.to_string() +
                          " is something else (--runner times them on another)");
        return {Machine::here(), options.targets == 1 || can_run_here(target)};
    }
    const timer_hello hello = greet(target, options);
    Machine machine = Machine::usual(target, std::clamp(hello.threads, 1, 4096));
    machine.is_remote = true;
    return {machine, hello.has_features};
}

void relay(const Target &target, const Options &options)
{
    void *control = mmap(nullptr, sizeof(timer_control), PROT_READ | PROT_WRITE, MAP_SHARED,
                         TIMER_CONTROL_FD, 0);
    Relay relay{{target, options, shared_path(TIMER_LIBRARY_FD)},
                *static_cast<timer_control *>(control)};
    timer_request request;
    timer_reply reply{};
    while (write(STDIN_FILENO, &reply, sizeof reply) > 0 && reply.verdict != CRASHED &&
           read(STDIN_FILENO, &request, sizeof request) > 0)
        if (!relay.send(request) || !relay.receive(request, reply))
            reply = {CRASHED, 0, "it crashed, or the runner lost its connection"};
    _exit(0);
}

} // namespace ccgym
