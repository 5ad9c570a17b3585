#pragma once

#include <set>
#include <span>
#include <string>

#include "case/case.hpp"

namespace loadproof::cases {

// The architectures and model types that an estimator is for. By default it is for all.
class Claims {
public:
    // A glob that matches only model types claims their architectures' GGUFs too, and the other way round. False if it
    // matches nothing.
    bool add(const std::string& glob);

    [[nodiscard]] bool are_stated() const { return are_stated_; }

    // By a GGUF's architecture, or a config's model type.
    [[nodiscard]] bool cover(Format format, std::string_view name) const;
    [[nodiscard]] bool cover(const Case& example) const;

private:
    bool are_stated_ = false;
    std::set<std::string_view> architectures_;
    std::set<std::string_view> model_types_;
};

}  // namespace loadproof::cases
