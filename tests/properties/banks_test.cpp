// What must hold of the flags and the report of `banks`.
#include "core/size_text.hpp"
#include "core/text.hpp"
#include "engines/registry/registry.hpp"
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

// What the flags ask of the reading of a model, unless they are refused.
std::optional<ModelQuery> query_for(ModelQuery query, std::string_view words, const Machine* machine = nullptr) {
    const std::unique_ptr<Engine> engine = engine_named("banks")->make();
    Flags flags;
    engine->declare_sizing(flags);
    engine->declare_launch(flags);
    const bool is_taken =
        flags.take_all(with_flags({}, words).flags) && engine->add_to(query) && engine->check_use(machine);
    return is_taken ? std::optional(query) : std::nullopt;
}

RC_GTEST_PROP(Banks, IgnoreNoFlag, ()) {
    const Machine with_a_gpu{.devices = {Device()}};
    const Machine with_none{.devices = {}};
    const std::string setting = any_text(
        {"--parallel=2", "--ubatch-size=1", "--cache-type-k=f32", "--cache-type-v=f32", "--kv-unified", "--swa-full"});
    HOLDS(!query_for({}, setting) && query_for({}, setting + " --cache-bytes=1GiB") &&
          !query_for({}, "").value().request.cache);
    const CacheSettings cache = query_for({}, setting + " --sequence-context=300").value().request.cache.value();
    HOLDS(cache.context == 300 * cache.parallel && (cache.parallel == 2) == setting.contains("parallel"));
    HOLDS((cache.ubatch_size == 1) == setting.contains("ubatch") &&
          (cache.key_type == "f32") == setting.contains("-k="));
    HOLDS((cache.value_type == "f32") == setting.contains("-v=") && cache.kv_unified == setting.contains("unified") &&
          cache.swa_full == setting.contains("swa"));

    const std::string growth = any_text({"-c=max", "--sequence-context=1 --parallel=auto"});
    HOLDS(!query_for({}, growth) && query_for({}, growth, &with_a_gpu) && query_for({}, "-c=0"));
    HOLDS(!query_for({},
                     any_text({"-c=max --sequence-context=1", "--sequence-context=0", "--sequence-context=4294967296"}),
                     &with_a_gpu));
    HOLDS(!query_for({}, "--experts=device", &with_none) && query_for({}, "--experts=host", &with_none) &&
          query_for({}, "--experts=device", &with_a_gpu));

    const EstimateRequest read = query_for({}, "--sizes-only --layout=compact --bank-format=mxfp4").value().request;
    HOLDS(read.depth == Depth::sizes_only && read.layout == Layout::compact && read.bank_format == BankFormat::mxfp4);
    const ModelQuery table = query_for({}, "--table=t --cache-bytes=7").value();
    HOLDS(table.model == "t" && table.request.is_table && table.request.stated_cache == 7_B && !read.is_table);
    HOLDS(!query_for(
        any_of<ModelQuery>({{.model = "m"}, {.companions = {"c"}}, {.request = {.variant = "v"}}, {.request = read}}),
        "--table=t"));
}

RC_GTEST_PROP(Banks, WarnOfAStatedCacheThatMayBeASlip, ()) {
    Launch launch("banks", "h100");
    const std::uint64_t by_rule = launch.plain().cache->total_bytes.count();
    const auto stated = any_of<std::uint64_t>({0, 1, (1U << 20U) - 1, 1U << 20U, by_rule - 1, by_rule});
    HOLDS(says(launch.with(fmt::format("--cache-bytes={}", stated)), "rule gives") == (stated < by_rule));
    const Deployed& it = launch.plain();
    Estimate alone{.model = it.estimate->model};
    alone = it.engine->sized(alone, {.stated_cache = bytes(stated)}).value();
    HOLDS(alone.warnings.empty() == (stated == 0 || stated >= 1U << 20U));
    HOLDS(alone.cache->total_bytes.count() == stated && alone.cache->kv_bytes.count() == stated);
}

RC_GTEST_PROP(Banks, KeepAnNgramTableOnTheHostOrInItsFile, ()) {
    const Launch launch("banks", "h100");
    const auto with_a_table = [&launch](std::string_view machine) {
        const auto add = [](cases::OpenModel& model) {
            model.files.back().content->tensors.push_back({"a.ngram_embedding.weight", "F32", {1U << 15U, 1U << 15U}});
            model.files.back().indexed.insert("a.ngram_embedding.weight");
        };
        return launch.changed(add, "--experts=device", machine);
    };
    const Result<Deployed> roomy = with_a_table("");
    HOLDS(bytes_in(roomy, {Memory::pageable}, Purpose::weights) == (4_GiB).count());
    HOLDS(bytes_in(roomy, {Memory::device}, Purpose::weights) + (4_GiB).count() >=
          roomy->estimate->weight_bytes->count());
    if (!fits(roomy)) return;
    const bool has_room = one_in(2);
    const std::string host = fmt::format("--host-reserve=0 --host-memory={}", (4_GiB).count() - (has_room ? 0 : 1));
    HOLDS(with_a_table(host).value().plan.verdict == (has_room ? Verdict::fits : Verdict::undecided));
    HOLDS(says(with_a_table(host), "n-gram table") != has_room);
    HOLDS(with_a_table(host + " --device-memory=1").value().plan.verdict == Verdict::does_not_fit);
}

RC_GTEST_PROP(Banks, SayWhatAFlagLeftAloneAndWhatWouldFit, ()) {
    Launch launch("banks", "h100");
    const std::string flag = any_text({"", "--slots=0", "--staging-slots=1", "--staging-slots=0", "--pin-budget=0"});
    const bool is_idle = !flag.empty() && flag != "--staging-slots=0";
    const Result<Deployed> resident = launch.with("--experts=device " + flag);
    HOLDS(says(resident, "nothing is changed by " + flag.substr(0, flag.find('='))) == is_idle);
    HOLDS(says(resident, "has no experts") == (is_idle && resident->estimate->banks_status == BanksStatus::dense));
    HOLDS(says(resident, "H100") && !says(launch.in([](Machine& it) { it.devices.front().card.reset(); }), "H100"));
    if (!resident->estimate->banks) return;

    const Result<Deployed> offloaded = launch.with("--experts=host --slots=0");
    const std::uint64_t need = resident->plan.pool_for(on_device(0)).need.count();
    const std::string short_of_it = fmt::format("--reserve=0 --device-memory={}", need - 1);
    HOLDS(offers(launch.with("--experts=device --slots=0", short_of_it), "experts_on_host") ==
          fits(launch.with("--experts=host --slots=0", short_of_it)));
    const std::string enough = fmt::format("--reserve=0 --device-memory={}", need);
    const Result<Deployed> grown = launch.with("-c=max --experts=device --slots=0", enough);
    const Result<Deployed> beside_banks = launch.with("-c=max --experts=host --slots=0", enough);
    if (fits(grown) && fits(beside_banks))
        HOLDS(says(grown, counted(beside_banks->context, "token") + " would fit") ==
              (beside_banks->context > grown->context));

    // With no reserve, only the driver's books on what is pinned are too much for this host.
    const std::uint64_t spare = between(0, 1) * offloaded.value().plan.pinning_overhead.count() / 2;
    const std::string host = fmt::format("--host-reserve=0 --host-memory={}",
                                         offloaded->plan.pool_for(pageable_memory).need.count() + spare);
    const Deployed denied = launch.with("--experts=host --slots=0", host).value();
    if (denied.plan.verdict == Verdict::fits) return;
    HOLDS(offers(denied, "smaller_pin_budget"));
    const Result<Deployed> remedied =
        launch.with("--experts=host --slots=0 " + denied.plan.remedies.back().flags, host);
    const std::uint64_t budget = remedied.value().plan.pool_for(pinned_memory).room.bytes.value().count();
    HOLDS(fits(remedied) && (spare == 0 || 3 * budget > offloaded->host_banks->pinned_bytes.count()));
}

}  // namespace
}  // namespace loadproof::properties
