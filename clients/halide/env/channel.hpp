// The compiler's end of a pair. Unlike LLVM's, it notices when its host has gone.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ccgym
{

struct Feature {
    const char *name;
    std::vector<int64_t> shape;
    std::vector<float> values;
};

class Channel
{
  public:
    explicit Channel(const std::string &base);
    Channel(const Channel &) = delete;
    ~Channel();

    /// The first of an episode sends a header too. Nothing if the host is lost.
    std::optional<int64_t> ask(const std::vector<Feature> &features, uint64_t step);
    void reward(uint64_t step, float value);

  private:
    int advice, observations;
};

} // namespace ccgym
