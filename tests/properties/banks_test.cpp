// What must hold of the flags and the report of `banks`.
#include "core/size_text.hpp"
#include "launches.hpp"

namespace loadproof::properties {
namespace {

RC_GTEST_PROP(Banks, TakeEachFlagToItsLimitAndNoFurther, ()) {
    Launch launch("banks", "h100");
    const auto [taken, refused] =
        any_of<std::pair<const char*, const char*>>({{"--parallel=1", "--parallel=0"},
                                                     {"--parallel=2", "--parallel=auto"},
                                                     {"--ubatch-size=1", "--ubatch-size=0"},
                                                     {"-c=max", "--sequence-context=256"},
                                                     {"--cache-bytes=1GiB", "--cache-bytes=1GiB -c=max"},
                                                     {"--cache-type-v=F16", "--cache-type-v=f31"},
                                                     {"--layout=compact", "--table=a --with=b"}});
    HOLDS(launch.with(taken).has_value());
    HOLDS(!launch.with(refused));

    // A stated cache stands, with a warning where the rule gives more.
    const std::uint64_t by_rule = launch.plain().cache->total_bytes.count();
    const std::uint64_t stated = std::max(by_rule, (1_MiB).count()) - between(0, 1);
    const Deployed deployed = launch.with(fmt::format("--cache-bytes={}", stated)).value();
    HOLDS(deployed.cache->total_bytes.count() == stated &&
          value_of("--cache-bytes", deployed.flags) == std::to_string(stated));
}

RC_GTEST_PROP(Banks, ReportWhereEachLayerLies, ()) {
    Launch launch("banks", "h100");
    const Result<Deployed> deployed = launch.with(fmt::format("--experts=host --pin-budget={}", of_any_magnitude(36)));
    if (!deployed || !deployed->host_banks) return;
    const auto& [pinned, pageable, pinned_bytes, registrations] = *deployed->host_banks;
    const nlohmann::json residency{{"host_banks", true},
                                   {"pinned_layers", pinned},
                                   {"pageable_layers", pageable},
                                   {"pinned_bytes", pinned_bytes.count()},
                                   {"registrations", registrations}};
    HOLDS(deployed->json().at("residency") == residency);
    std::string cells;
    for (const BankLayer& layer : deployed->estimate->banks->layers)
        cells += std::ranges::count(pinned, layer.block) > 0 ? "█" : "░";
    const std::string text = deployed->text({});
    HOLDS(pinned.size() + pageable.size() > 64 ||
          text.contains(fmt::format("layers   {}  {} pinned, {} pageable", cells, pinned.size(), pageable.size())));
    for (const Pool& pool : deployed->plan.pools)
        HOLDS(text.contains(fmt::format("\n{:<7} {:>10}", pool.name(), in_binary_units(pool.need))) ==
              (pool.need > 0_B));
}

}  // namespace
}  // namespace loadproof::properties
