#include "engines/banks/engine.hpp"

#include "core/size_text.hpp"
#include "engines/banks/report.hpp"
#include "engines/engine_report.hpp"
#include "report/text_report.hpp"

namespace loadproof {
namespace {

// A stated cache stands, but one that is under the rule's may be a slip, such as a unit left out.
std::optional<Warning> warn_of_small_stated_cache(Bytes stated, const Result<Cache>& by_rule) {
    std::string why;
    if (stated > 0_B && stated < 1_MiB) why = "since a number with no unit is in bytes";
    if (by_rule && stated < by_rule->total_bytes)
        why = fmt::format("and {}'s rule gives {}", by_rule->rule, in_binary_units(by_rule->total_bytes));
    if (why.empty()) return std::nullopt;
    return Warning{"stated_cache_is_small", fmt::format("--cache-bytes is {}, {}", in_binary_units(stated), why)};
}

Words flags_that_give(const BankPlan& plan, const BankLaunch& launch) {
    const Placement& placement = plan.placement;
    Words flags;
    const auto add = [&flags](const char* flag, const auto& value) {
        flags.insert(flags.end(), {flag, fmt::format("{}", value)});
    };
    if (placement.has_host_banks || placement.has_device)
        add("--experts", placement.has_host_banks ? "host" : "device");
    if (placement.has_host_banks) add("--slots", placement.slots);
    if (placement.has_host_banks) add("--staging-slots", placement.staging_slots);
    if (launch.reserves.pin_budget) add("--pin-budget", launch.reserves.pin_budget->count());
    if (!placement.cache) return flags;
    if (!placement.cache->settings) {
        add("--cache-bytes", placement.cache->total_bytes.count());
        return flags;
    }
    const CacheSettings& cache = *placement.cache->settings;
    add("--context", cache.context);
    add("--parallel", cache.parallel);
    add("--cache-type-k", cache.key_type);
    add("--cache-type-v", cache.value_type);
    add("--ubatch-size", cache.ubatch_size);
    if (cache.kv_unified) flags.emplace_back("--kv-unified");
    if (cache.swa_full) flags.emplace_back("--swa-full");
    return flags;
}

}  // namespace

void BanksEngine::declare_sizing(Flags& flags) {
    flags.text("--table", "FILE", table_, "A layer-type table, in place of MODEL");
    flags.toggle("--sizes-only", sizes_only_, "Read no headers; Git LFS pointers count at the size they declare");
    flags.choice<Layout>("--layout", layout_, layout_names,
                         "One stride for all layers' banks (default), or each layer's own");
    flags.choice<BankFormat>("--bank-format", bank_format_, bank_format_names,
                             "The banks' format for safetensors (default: detected)");
    cache_.declare(flags);
}

// What is typed is kept, to be laid over a launch that is known only later, such as a stored case's.
void BanksEngine::declare_launch(Flags& flags) {
    const auto tried = std::make_shared<BankLaunch>();
    Flags own;
    declare_flags(own, *tried);
    for (Flags::Flag flag : own.all()) {
        flag.take = [this, tried, name = flag.name, take = flag.take](const std::string& typed) {
            launch_words_.push_back(fmt::format("{}={}", name, typed));
            return take(typed);
        };
        flags.add(std::move(flag));
    }
}

BankLaunch BanksEngine::launch(const Reserves& reserves, BankLaunch base) const {
    for (const auto figure : {&Reserves::device, &Reserves::host, &Reserves::limit}) {
        if (reserves.*figure) base.reserves.*figure = reserves.*figure;
    }
    Flags flags;
    declare_flags(flags, base);
    for (const std::string& word : launch_words_) std::ignore = flags.take(word);  // Each has been taken once.
    base.grow = cache_.grow();
    base.advises_by_sequence = cache_.is_by_sequence();
    return base;
}

Usage BanksEngine::add_to(ModelQuery& query) const {
    EstimateRequest& request = query.request;
    if (sizes_only_) request.depth = Depth::sizes_only;
    if (bank_format_) request.bank_format = bank_format_;
    request.layout = layout_.value_or(request.layout);
    if (table_.empty()) return cache_.add_to(request);
    if (!query.model.empty()) return std::unexpected("give either MODEL or --table FILE");
    if (!request.variant.empty() || !query.companions.empty() || request.bank_format)
        return std::unexpected("--table cannot go with --variant, --with or --bank-format");
    query.model = table_;
    request.is_table = true;
    return cache_.add_to(request);
}

Usage BanksEngine::check_use(const Machine* machine) const {
    if (machine == nullptr && cache_.grow() != Grow::nothing)
        return std::unexpected("what fits depends on a machine: --context max and --parallel auto go with plan");
    if (machine != nullptr && !machine->has_device() && launch({}).experts == Experts::device)
        return std::unexpected("--device none cannot go with --experts device");
    return {};
}

Result<Estimate> BanksEngine::sized(Estimate estimate, const EstimateRequest& request) const {
    estimate.engine = {"banks", LOADPROOF_VERSION};
    if (request.needs_a_cache_rule()) {
        estimate.cache_rule = TRY(read_cache_rule_(estimate));
        estimate.cache = TRY(estimate.cache_rule->size(*request.cache));
    }
    if (!request.stated_cache) return estimate;
    estimate.cache = Cache{.kv_bytes = *request.stated_cache, .total_bytes = *request.stated_cache};
    Result<Cache> by_rule = refuse_unproven("", "no cache is asked for");
    if (!estimate.running.empty()) {
        if (const Result<CacheRule> rule = read_cache_rule_(estimate)) by_rule = rule->size(*request.cache);
    }
    if (const auto warning = warn_of_small_stated_cache(*request.stated_cache, by_rule); warning && estimate.model)
        estimate.warnings.push_back(*warning);
    return estimate;
}

Result<EnginePlan> BanksEngine::plan(const Estimate& estimate, const EstimateRequest& request, const Machine& machine,
                                     const Reserves& reserves) const {
    const BankLaunch asked = launch(reserves);
    const auto model = std::make_shared<const Estimate>(TRY(sized(estimate, request)));
    const auto plan = std::make_shared<const BankPlan>(TRY(plan_launch(*model, machine, asked)));
    const Placement& placement = plan->placement;
    EnginePlan planned{.plan = *plan,  // NOLINT(cppcoreguidelines-slicing): the rest is in the two reports.
                       .cache = placement.cache,
                       .flags = flags_that_give(*plan, asked)};
    if (placement.cache && placement.cache->settings) planned.context = placement.cache->settings->context;
    if (placement.has_host_banks)
        planned.host_banks = {placement.pinned_layers, placement.pageable_layers, plan->pinned_bytes,
                              plan->registrations};
    const std::optional<Card> card = machine.has_device() ? machine.devices.front().card : std::nullopt;
    const std::string cards = card && card->name != unnamed_card ? cards_text({.gpus = {{*card}}}) : "";
    planned.text = [=](Palette palette) {
        return fmt::format("{}{}\n{}", plan_text(*model, *plan, palette), cards, verdict_text(*plan, palette));
    };
    planned.write = [=](JsonWriter& json) { write_plan(json, *model, *plan); };
    return planned;
}

}  // namespace loadproof
