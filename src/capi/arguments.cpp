#include "capi/arguments.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include <fmt/ranges.h>

#include "core/limits.hpp"
#include "core/text.hpp"
#include "engines/registry/registry.hpp"
#include "machine/host_probe.hpp"
#include "machine/stated_gpus.hpp"
#include "report/json_writer.hpp"

namespace loadproof::capi {
namespace {

// Where each struct ended in the first release.
constexpr std::size_t first_estimate_options =
    offsetof(loadproof_estimate_options, cache_bytes) + sizeof(loadproof_count);
constexpr std::size_t first_table = offsetof(loadproof_table, down_types) + sizeof(void*);
constexpr std::size_t first_plan_options = offsetof(loadproof_plan_options, grow) + sizeof(void*);

// An older caller's struct is shorter, and the rest takes its defaults. A newer one's is longer, and must ask for
// nothing that we would ignore.
template <class Struct>
Struct as_we_know_it(const Struct* passed, std::size_t first_released_size) {
    Struct known{};
    if (passed == nullptr) return known;
    constexpr std::size_t longest = 4096;
    const bool ends_inside_a_field = passed->struct_size % alignof(Struct) != 0;
    if (passed->struct_size < first_released_size || passed->struct_size > longest || ends_inside_a_field)
        throw InvalidArgument("struct_size must be set to the struct's size");
    const std::string_view bytes(std::bit_cast<const char*>(passed), passed->struct_size);
    if (bytes.find_first_not_of('\0', sizeof known) != std::string_view::npos)
        throw InvalidArgument("a field is set that this loadproof does not have");
    std::memcpy(&known, passed, std::min(bytes.size(), sizeof known));
    return known;
}

std::optional<std::uint64_t> count_from(loadproof_count count) {
    if (!count.is_set && count.value != 0) throw InvalidArgument("a count has a value, but is_set is false");
    return count.is_set ? std::optional(count.value) : std::nullopt;
}

std::optional<Bytes> bytes_from(loadproof_count count) {
    if (count.is_set && !Bytes::of(count.value)) throw InvalidArgument("a size must be below 2^53 bytes");
    return count_from(count).and_then(Bytes::of);
}

Bytes unit_from(loadproof_count count, Bytes otherwise) {
    const Bytes unit = bytes_from(count).value_or(otherwise);
    if (!std::has_single_bit(unit.count())) throw InvalidArgument("a page or a granule must be a power of two");
    return unit;
}

// The words are in the order of the enumeration, and a null one is the first.
template <class Enum>
Enum choice_from(const char* word, std::span<const std::string_view> words) {
    const auto found = word == nullptr ? words.begin() : std::ranges::find(words, word);
    if (found == words.end())
        throw InvalidArgument(fmt::format("{} is not one of {}", excerpt(word), fmt::join(words, ", ")));
    return static_cast<Enum>(found - words.begin());
}

std::span<const char* const> texts_from(const char* const* texts, std::size_t count, const char* complaint) {
    const std::span all(texts, texts == nullptr ? 0 : count);
    if (all.size() < count || std::ranges::count(all, nullptr) > 0) throw InvalidArgument(complaint);
    return all;
}

std::optional<CacheSettings> cache_from(const loadproof_estimate_options& options) {
    if (!count_from(options.context)) {
        const bool has_settings = count_from(options.parallel) || count_from(options.ubatch_size) ||
                                  options.cache_type_k != nullptr || options.cache_type_v != nullptr ||
                                  options.kv_unified || options.swa_full;
        if (has_settings && !options.cache_bytes.is_set)
            throw InvalidArgument("the cache's settings need a context, or no cache would be counted");
        return std::nullopt;
    }
    CacheSettings settings{
        .context = options.context.value, .kv_unified = options.kv_unified, .swa_full = options.swa_full};
    settings.parallel = count_from(options.parallel).value_or(settings.parallel);
    settings.ubatch_size = count_from(options.ubatch_size).value_or(settings.ubatch_size);
    if (options.cache_type_k != nullptr) settings.key_type = options.cache_type_k;
    if (options.cache_type_v != nullptr) settings.value_type = options.cache_type_v;
    return settings;
}

Machine machine_from(const loadproof_plan_options& options) {
    Device device{.free = bytes_from(options.device_free)};
    device.total = count_from(options.device_total) ? bytes_from(options.device_total) : device.free;
    if (device.free > device.total) throw InvalidArgument("device_free is more than device_total");
    device.granule = unit_from(options.device_granule, device.granule);

    Machine machine{.host = probe_host(), .is_unified = options.unified};
    machine.host.page = unit_from(options.host_page, machine.host.page);
    if (options.no_probing) machine.host = {.page = machine.host.page, .is_wsl = machine.host.is_wsl};
    machine.host = machine.host.stated_to_have(bytes_from(options.host_free));
    if (options.no_device && (device.total || machine.is_unified))
        throw InvalidArgument("no_device cannot go with a device's memory, or with unified");
    if (!options.no_device) machine.devices = {device};
    return machine;
}

std::span<const char* const> accepted_in(const loadproof_plan_options& options) {
    return texts_from(options.accepted, options.accepted_count, "accepted must hold accepted_count codes");
}

void take(const Flags& flags, std::string_view word) {
    if (const auto taken = flags.take(word); !taken)
        throw InvalidArgument(fmt::format("{}: {}", excerpt(word), taken.error()));
}

void take_all(const Flags& flags, const auto& options) {
    for (const char* word : texts_from(options.flags, options.flag_count, "flags must hold flag_count words"))
        take(flags, word);
}

// Null for the default one.
std::unique_ptr<Engine> engine_called(const char* name) {
    if (choice_from<std::size_t>(name, engine_names()) == 0) return nullptr;
    return engine_named(name)->make();
}

void check_use(const Engine& engine, std::size_t gpus) {
    if (const std::string misuse = engine.misuse(gpus); !misuse.empty()) throw InvalidArgument(misuse);
}

bool has_fields_of_the_default_engine(const loadproof_plan_options& options) {
    const std::array counts{options.device_total, options.device_granule, options.limit, options.pin_budget,
                            options.slots};
    return std::ranges::any_of(counts, &loadproof_count::is_set) || options.no_device || options.experts != nullptr ||
           options.staging_slots > 0 || options.grow != nullptr;
}

StatedGpus gpus_from(const loadproof_plan_options& options) {
    StatedGpus stated{.reserve = bytes_from(options.reserve), .is_unified = options.unified};
    if (options.gpus != nullptr) stated.names = options.gpus;
    if (const auto free = count_from(options.device_free)) stated.sizes = fmt::format("{}B", *free);
    if (options.device_count == 0) return stated;
    if (stated.sizes || options.device_memory == nullptr || options.device_count > most_gpus)
        throw InvalidArgument("device_memory must hold device_count sizes, in place of device_free");
    stated.sizes = fmt::format("{}B", fmt::join(std::span(options.device_memory, options.device_count), "B,"));
    return stated;
}

}  // namespace

ModelQuery query_from(const loadproof_estimate_options* options) {
    const loadproof_estimate_options known = as_we_know_it(options, first_estimate_options);
    ModelQuery query{.request = {.is_table = known.is_table,
                                 .depth = known.sizes_only ? Depth::sizes_only : Depth::headers,
                                 .layout = choice_from<Layout>(known.layout, layout_names),
                                 .variant = known.variant == nullptr ? "" : known.variant,
                                 .cache = cache_from(known),
                                 .stated_cache = bytes_from(known.cache_bytes)}};
    if (known.bank_format != nullptr)
        query.request.bank_format = choice_from<BankFormat>(known.bank_format, bank_format_names);

    if (const auto timeout = count_from(known.http_timeout_ms)) {
        if (*timeout == 0 || *timeout > UINT32_MAX)
            throw InvalidArgument("http_timeout_ms must be above zero and fit 32 bits");
        query.http_timeout = std::chrono::milliseconds(*timeout);
    }
    const auto with = texts_from(known.companions, known.companion_count, "companions must hold companion_count paths");
    query.companions.assign(with.begin(), with.end());
    return query;
}

std::string table_text_from(const loadproof_table* table) {
    const loadproof_table known = as_we_know_it(table, first_table);
    if (known.up_types == nullptr || known.down_types == nullptr || known.layer_count > limits::layers)
        throw InvalidArgument(
            fmt::format("a table needs up_types and down_types, for at most {} layers", grouped(limits::layers)));
    JsonWriter json;
    json.value([&] {
        json.field("layer_table", 1).field("hidden", known.hidden).field("intermediate", known.intermediate);
        json.field("experts", known.experts).field("layer_count", known.layer_count);
        json.objects("layers", std::views::iota(std::size_t{0}, known.layer_count), [&](std::size_t layer) {
            const auto type_in = [&](const std::int32_t* types) { return std::span(types, known.layer_count)[layer]; };
            if (known.gate_types != nullptr) json.field("gate", type_in(known.gate_types));
            json.field("up", type_in(known.up_types)).field("down", type_in(known.down_types));
        });
    });
    return json.text();
}

std::pair<Machine, BankLaunch> launch_from(const loadproof_plan_options* options) {
    constexpr auto growths = std::to_array<std::string_view>({"nothing", "context", "parallel"});
    const loadproof_plan_options known = as_we_know_it(options, first_plan_options);
    BankLaunch launch{.reserves = {.device = bytes_from(known.reserve),
                                   .host = bytes_from(known.host_reserve),
                                   .limit = bytes_from(known.limit),
                                   .pin_budget = bytes_from(known.pin_budget)},
                      .experts = choice_from<Experts>(known.experts, experts_names),
                      .slots = count_from(known.slots),
                      .staging_slots = known.staging_slots,
                      .grow = choice_from<Grow>(known.grow, growths)};
    for (const char* code : accepted_in(known)) launch.accepted.push_back(choice_from<Doubt>(code, doubt_names));

    Flags flags;
    declare_flags(flags, launch);
    take_all(flags, known);
    if (known.gpus != nullptr || known.device_count > 0)
        throw InvalidArgument("the engine banks uses one GPU, which device_free describes");
    return {machine_from(known), launch};
}

std::unique_ptr<Engine> engine_from(const loadproof_estimate_options* options) {
    const loadproof_estimate_options known = as_we_know_it(options, first_estimate_options);
    std::unique_ptr<Engine> engine = engine_called(known.engine);
    Flags flags;
    if (engine) engine->declare_sizing(flags);
    take_all(flags, known);
    if (!engine) return nullptr;
    if (cache_from(known) || known.cache_bytes.is_set) throw InvalidArgument("with an engine, flags size the cache");
    check_use(*engine, 0);
    return engine;
}

std::unique_ptr<Engine> engine_from(const loadproof_plan_options* options, Site& site) {
    const loadproof_plan_options known = as_we_know_it(options, first_plan_options);
    std::unique_ptr<Engine> engine = engine_called(known.engine);
    if (!engine) return nullptr;
    if (has_fields_of_the_default_engine(known)) throw InvalidArgument("a field is set that this engine does not take");

    StatedGpus stated = gpus_from(known);
    Flags flags;
    engine->declare_sizing(flags);
    engine->declare_launch(flags);
    stated.declare(flags);
    if (const auto reserve = count_from(known.host_reserve)) take(flags, fmt::format("--host-reserve={}B", *reserve));
    for (const char* code : accepted_in(known)) take(flags, fmt::format("--accept={}", code));
    take_all(flags, known);

    const auto gpus = stated.gpus();
    if (!gpus || gpus->empty()) throw InvalidArgument(gpus ? "an engine needs gpus or device_memory" : gpus.error());
    check_use(*engine, gpus->size());
    site.gpus = *gpus;
    site.is_imagined = true;
    site.inherited = Inherited::from_this_process();
    site.set_host(machine_from(known).host, bytes_from(known.host_free));
    return engine;
}

}  // namespace loadproof::capi
