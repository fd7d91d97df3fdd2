#include "clients/halide/env/channel.hpp"

#include "clients/halide/measure/child.hpp"
#include "clients/halide/support/project.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace ccgym
{
namespace
{

void write_header(buf &out, const std::vector<Feature> &features)
{
    static const int64_t one[] = {1};
    std::vector<ccgym_tensor> tensors;
    tensors.reserve(features.size());
    for (const Feature &feature : features)
        tensors.push_back({feature.name, CCGYM_FLOAT, uint32_t(feature.shape.size()),
                           feature.shape.data(), feature.values.size(), 0});
    const log_header header{tensors.data(),
                            tensors.size(),
                            0,
                            {"schedule_action", CCGYM_INT64, 1, one, 1, 0},
                            {"reward", CCGYM_FLOAT, 1, one, 1, 0},
                            nullptr};
    log_write_header(&out, &header);
    log_write_context(&out, "");
}

bool send_and_free(int fd, buf &out)
{
    bool ok = file_write_fd(fd, out.data, out.size);
    buf_free(&out);
    return ok;
}

} // namespace

Channel::Channel(const std::string &base)
{
    // A pair that was only just made may not have been adopted yet.
    for (int tries = 0; tries < 200; tries++) {
        observations = open((base + ".out").c_str(), O_WRONLY | O_NONBLOCK | O_CLOEXEC);
        if (observations >= 0 || errno != ENXIO)
            break;
        usleep(10000);
    }
    advice =
        observations < 0 ? -1 : open((base + ".in").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (advice < 0)
        throw Failure("no daemon serves the pair " + base);
    fcntl(observations, F_SETFL, 0);
}

Channel::~Channel()
{
    close(observations);
    close(advice);
}

std::optional<int64_t> Channel::ask(const std::vector<Feature> &features, uint64_t step)
{
    buf out{};
    std::vector<float> values;
    for (const Feature &feature : features)
        values.insert(values.end(), feature.values.begin(), feature.values.end());
    if (!step)
        write_header(out, features);
    log_write_observation(&out, step, values.data(), values.size() * sizeof(float));
    if (!send_and_free(observations, out))
        return std::nullopt;
    // After a request to stop it waits a little more, as unread advice counts as a broken stream.
    pollfd ready{advice, POLLIN, 0};
    for (int late = 0; poll(&ready, 1, 200) <= 0; late += interrupted)
        if (late > 2)
            return std::nullopt;
    int64_t action;
    return read(advice, &action, sizeof action) == sizeof action ? std::optional(action)
                                                                 : std::nullopt;
}

void Channel::reward(uint64_t step, float value)
{
    buf out{};
    log_write_outcome(&out, step, &value, sizeof value);
    send_and_free(observations, out);
}

} // namespace ccgym
