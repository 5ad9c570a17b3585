#include "runner/census.hpp"

#include <algorithm>
#include <bit>

namespace loadproof::runner {

void Spread::add(std::uint64_t value) {
    least_ = bins_.empty() ? value : std::min(least_, value);
    most_ = std::max(most_, value);
    const auto bin = static_cast<std::size_t>(std::bit_width(value));
    bins_.resize(std::max(bins_.size(), bin + 1));
    ++bins_[bin];
}

void Census::add(const CaseReport& report) {
    for (std::size_t trait = 0; trait < occurrences.size(); ++trait)
        occurrences.at(trait) += report.traits[trait] ? 1U : 0U;
    discards += report.discards;
    if (report.size.files == 0 && report.size.tensors == 0) return;  // A machine has no size.
    files.add(report.size.files);
    tensors.add(report.size.tensors);
    if (report.size.layers > 0) layers.add(report.size.layers);
    bytes.add(report.size.bytes);
    extremes.reach(report.extents);
}

std::vector<std::string> Census::never_occurred() const {
    Traits absent;
    for (std::size_t trait = 0; trait < occurrences.size(); ++trait) absent[trait] = occurrences.at(trait) == 0;
    return cases::names_of(absent & ~cases::all_serving_traits());
}

}  // namespace loadproof::runner
