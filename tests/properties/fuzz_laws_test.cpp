// The fuzz targets' laws, over their seeds with a few of their own words spliced in.
#include "draw.hpp"
#include "fuzz/targets/target.hpp"

namespace loadproof::properties {
namespace {

RC_GTEST_PROP(FuzzTargets, KeepTheirLawsAroundTheirSeeds, ()) {
    struct Stock {
        const fuzz::Target* target;
        fuzz::Inputs seeds;
        fuzz::Inputs words;
    };
    static const std::vector<Stock> stocks = [] {
        std::vector<Stock> all;
        for (const fuzz::Target& target : fuzz::all_targets()) {
            using enum fuzz::Target::Kind;
            if (target.kind == raw || target.kind == differential)
                all.push_back({&target, target.seeds(), target.dictionary()});
        }
        return all;
    }();
    for (const auto& [target, seeds, words] : stocks) {
        std::string input = any_in(seeds);
        for (std::uint64_t splices = between(0, 2); splices > 0; --splices)
            input.replace(between(0, input.size()), between(0, 2), any_in(words));
        if (const fuzz::Checked checked = target->run(input); !checked)
            RC_FAIL(fmt::format("{}: {}", target->name, checked.error().law));
    }
}

}  // namespace
}  // namespace loadproof::properties
