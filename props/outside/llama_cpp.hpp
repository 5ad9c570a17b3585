#pragma once

#include <memory>
#include <string>

#include "outside/child.hpp"
#include "runner/property.hpp"

// llama.cpp as the judge, asked through the program in props/judge.
namespace loadproof::outside {

class LlamaCpp {
public:
    // Null, with the reason, where llama.cpp would not start.
    using Ruling = std::expected<std::uint64_t, std::string>;

    explicit LlamaCpp(std::string program) : program_(std::move(program)) {}

    // Each throws std::system_error if the program cannot be started, or does not answer as the judge does.
    [[nodiscard]] Ruling cache_bytes(const cases::Case& example);
    [[nodiscard]] Ruling model_size(const cases::Case& example);

private:
    Ruling ask(const cases::Case& example, const std::string& question);

    std::string program_;
    std::unique_ptr<Child> child_;
    std::vector<Child*> inherited_;
};

// One for each architecture, named like "llama_cpp.cache.gemma3", and "llama_cpp.model_size".
[[nodiscard]] std::vector<runner::Property> judged_properties(const laws::Subject& subject,
                                                              const std::shared_ptr<LlamaCpp>& judge);

}  // namespace loadproof::outside
