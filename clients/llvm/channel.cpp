#include "clients/llvm/channel.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Support/Threading.h>

#include <atomic>
#include <chrono>
#include <cstring>
#include <fcntl.h>
#include <map>
#include <poll.h>
#include <unistd.h>

namespace ccgym
{
namespace
{

std::atomic<bool> hasStoppedAsking;
std::optional<llvm::StringSet<>> functionsInFocus;
thread_local std::map<std::string, Channel> channels;

[[noreturn]] void loseHost(const char *cause)
{
    dprintf(STDERR_FILENO, "error: ccgym's LLVM plugin %s\n", cause);
    _exit(1);
}

// Without O_NONBLOCK, opening would wait for ever for a host that has gone.
int openEnd(const std::string &path, int mode)
{
    int fd = open(path.c_str(), mode | O_NONBLOCK | O_CLOEXEC);
    if (fd < 0 || fcntl(fd, F_SETFL, 0) < 0)
        loseHost("cannot open its pair");
    return fd;
}

llvm::json::Value specOf(llvm::StringRef name, int64_t count)
{
    return llvm::json::Object{
        {"name", name}, {"type", "int64_t"}, {"port", 0}, {"shape", llvm::json::Array{count}}};
}

} // namespace

void stopAsking()
{
    hasStoppedAsking = true;
}

bool isAsking()
{
    return !hasStoppedAsking;
}

bool isAskingAbout(llvm::StringRef function)
{
    static const char *const only = std::getenv("CCGYM_FUNCTION");
    return isAsking() && (!only || function == only);
}

void focusOn(llvm::ArrayRef<llvm::StringRef> functions)
{
    if (!functions.empty())
        functionsInFocus.emplace().insert(functions.begin(), functions.end());
}

bool hasFocus()
{
    return functionsInFocus.has_value();
}

bool isInFocus(llvm::StringRef function)
{
    return !functionsInFocus || function.empty() || functionsInFocus->contains(function);
}

bool isLink()
{
    return std::strstr(program_invocation_short_name, "lld");
}

llvm::json::Value asText(llvm::StringRef name)
{
    return llvm::json::isUTF8(name) ? name.str() : llvm::json::fixUTF8(name);
}

llvm::StringRef lastingName(const llvm::Function &function)
{
    llvm::StringRef name = function.getName();
    name = name.take_front(name.find(".llvm."));
    auto [stem, number] = name.rsplit('.');
    return isLink() && !number.empty() && llvm::all_of(number, llvm::isDigit) ? stem : name;
}

Channel::Channel(const std::string &base)
    : observations(openEnd(base + ".out", O_WRONLY)), advice(openEnd(base + ".in", O_RDONLY)),
      hasOneCore(llvm::hardware_concurrency().compute_thread_count() < 2), base(base)
{
}

void Channel::reopenAll()
{
    for (auto &[variable, channel] : channels) {
        close(channel.observations);
        close(channel.advice);
        channel.observations = openEnd(channel.base + ".out", O_WRONLY);
        channel.advice = openEnd(channel.base + ".in", O_RDONLY);
        channel.pending = channel.header;
        channel.hasBareContext = false;
    }
}

Channel *Channel::ofThread(const char *variable)
{
    static std::atomic<unsigned> threads;
    const char *base = std::getenv(variable);
    if (!base || !*base)
        return nullptr;
    thread_local const unsigned thread = threads++;
    auto found = channels.find(variable);
    if (found == channels.end())
        found =
            channels
                .emplace(variable, Channel(thread ? base + ("-" + std::to_string(thread)) : base))
                .first;
    return &found->second;
}

void Channel::beginEpisode(const llvm::Module &module, llvm::ArrayRef<Feature> features,
                           llvm::StringRef adviceName)
{
    header.clear();
    llvm::raw_string_ostream text(header);
    llvm::json::OStream json(text);
    json.object([&] {
        json.attributeArray("features", [&] {
            for (const Feature &feature : features)
                json.value(specOf(feature.name, feature.count));
        });
        json.attribute("advice", specOf(adviceName, 1));
        json.attribute("unit", isLink() ? "" : asText(module.getSourceFileName()));
    });
    text << '\n';
    pending += header;
    hasBareContext = false;
}

void Channel::setContext(llvm::StringRef function, llvm::json::Object details)
{
    if (hasBareContext && details.empty() && function == context)
        return;
    context = function.str();
    hasBareContext = details.empty();
    number = 0;
    details["context"] = asText(function);
    llvm::raw_string_ostream(pending) << llvm::json::Value(std::move(details)) << '\n';
}

// A host with a core of its own answers in less time than it takes to sleep and be woken. Each poll
// in vain doubles the number of chances that are let pass, so a slow or busy host costs little.
void Channel::pollBriefly()
{
    constexpr std::chrono::microseconds patience(50);
    constexpr unsigned mostSkipped = 255;
    if (hasOneCore)
        return;
    if (pollsToSkip) {
        pollsToSkip--;
        return;
    }
    pollfd answer = {advice, POLLIN, 0};
    const auto until = std::chrono::steady_clock::now() + patience;
    while (poll(&answer, 1, 0) == 0 && std::chrono::steady_clock::now() < until)
        continue;
    pollsToSkip = backOff = answer.revents ? 0 : std::min(2 * backOff + 1, mostSkipped);
}

int64_t Channel::ask(llvm::ArrayRef<int64_t> observation)
{
    pending.append("{\"observation\":").append(std::to_string(number++)).append("}\n");
    pending.append(reinterpret_cast<const char *>(observation.data()),
                   observation.size() * sizeof(int64_t));
    pending += '\n';
    for (size_t sent = 0; sent < pending.size();) {
        ssize_t more = write(observations, pending.data() + sent, pending.size() - sent);
        if (more < 0 && errno != EINTR)
            loseHost("lost its host");
        sent += more > 0 ? size_t(more) : 0;
    }
    pending.clear();
    pollBriefly();
    int64_t answer = 0;
    ssize_t got;
    while ((got = read(advice, &answer, sizeof answer)) < 0 && errno == EINTR)
        continue;
    if (got != sizeof answer)
        loseHost("lost its host");
    return answer;
}

} // namespace ccgym
