#pragma once

#include "engines/banks/cache_flags.hpp"

namespace loadproof {

class BanksEngine final : public Engine {
public:
    using ReadCacheRule = Result<CacheRule> (*)(const Estimate&);

    explicit BanksEngine(ReadCacheRule read_cache_rule) : read_cache_rule_(read_cache_rule) {}

    void declare_sizing(Flags& flags) override;
    void declare_launch(Flags& flags) override;
    [[nodiscard]] Usage add_to(ModelQuery& query) const override;
    [[nodiscard]] Usage check_use(const Machine* machine) const override;
    [[nodiscard]] Result<Estimate> sized(Estimate estimate, const EstimateRequest& request) const override;
    [[nodiscard]] Result<EnginePlan> plan(const Estimate& estimate, const EstimateRequest& request,
                                          const Machine& machine, const Reserves& reserves) const override;

    // `base`, with whatever the flags and these reserves state in its place.
    [[nodiscard]] BankLaunch launch(const Reserves& reserves, BankLaunch base = {}) const;

private:
    ReadCacheRule read_cache_rule_;
    std::string table_;
    bool sizes_only_ = false;
    std::optional<Layout> layout_;
    std::optional<BankFormat> bank_format_;
    CacheFlags cache_;
    Words launch_words_;
};

}  // namespace loadproof
