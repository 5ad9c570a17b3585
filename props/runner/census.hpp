#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "runner/case_report.hpp"

namespace loadproof::runner {

// How one measure of the cases is spread, in bins that each hold one power of two.
class Spread {
public:
    void add(std::uint64_t value);

    [[nodiscard]] std::uint64_t least() const { return least_; }
    [[nodiscard]] std::uint64_t most() const { return most_; }

    // bins()[i] counts the values of i bits, up to the last bin in use.
    [[nodiscard]] const std::vector<std::uint64_t>& bins() const { return bins_; }

private:
    std::vector<std::uint64_t> bins_;
    std::uint64_t least_ = 0;
    std::uint64_t most_ = 0;
};

// What the generators really produced. A law that holds on cases that never reach a corner says nothing about it.
struct Census {
    std::array<std::uint64_t, Traits().size()> occurrences{};
    std::uint64_t discards = 0;
    Spread files;
    Spread tensors;
    Spread layers;
    Spread bytes;
    cases::Extents extremes;

    void add(const CaseReport& report);
    [[nodiscard]] std::vector<std::string> never_occurred() const;
};

}  // namespace loadproof::runner
