#include "capi/arguments.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include <fmt/core.h>

#include "core/limits.hpp"
#include "core/size_text.hpp"
#include "core/text.hpp"
#include "engines/registry/registry.hpp"
#include "machine/host_probe.hpp"
#include "machine/machine_flags.hpp"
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
        throw InvalidArgument(fmt::format("{} is not one of {}", excerpt(word), separated(words, ", ")));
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

// A C caller has probed its own GPUs. Only the host is ours to probe.
void complete(Machine& machine, const MachineFlags& stated, const loadproof_plan_options& options) {
    const Host host = probe_this_host();
    stated.complete(machine, options.no_probing ? Host{.page = host.page, .system = host.system} : host);
    machine.host.page = unit_from(options.host_page, machine.host.page);
    if (options.device_free.is_set) machine.leaves_out_the_desktop = false;
    machine.inherited = Inherited::from_this_process();
    for (Device& device : machine.devices) {
        device.granule = unit_from(options.device_granule, device.granule);
        if (!count_from(options.device_total)) continue;
        device.total = bytes_from(options.device_total);
        if (device.free > device.total) throw InvalidArgument("device_free is more than device_total");
        if (device.card) device.card->memory = *device.total;
    }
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

const EngineEntry& engine_called(const char* name) {
    return all_engines()[choice_from<std::size_t>(name, engine_names())];
}

template <class T>
T usable(std::expected<T, std::string> made) {
    if (!made) throw InvalidArgument(made.error());
    return *std::move(made);
}

// The fields that stand for flags of the default engine. Any other engine refuses them as it would those.
Words words_in(const loadproof_plan_options& options) {
    Words words;
    if (const auto budget = bytes_from(options.pin_budget))
        words.push_back(fmt::format("--pin-budget={}", budget->count()));
    if (const auto slots = count_from(options.slots)) words.push_back(fmt::format("--slots={}", *slots));
    if (options.staging_slots > 0) words.push_back(fmt::format("--staging-slots={}", options.staging_slots));
    if (options.experts != nullptr) words.push_back(fmt::format("--experts={}", options.experts));
    for (const char* code : accepted_in(options)) words.push_back(fmt::format("--accept={}", code));
    return words;
}

MachineFlags machine_flags_from(const loadproof_plan_options& options) {
    if (options.no_device && count_from(options.device_total))
        throw InvalidArgument("no_device cannot go with a device's memory");
    MachineFlags stated{
        .is_unified = options.unified,
        .has_no_device = options.no_device,
        .host_memory = bytes_from(options.host_free),
        .reserves = {bytes_from(options.reserve), bytes_from(options.host_reserve), bytes_from(options.limit)}};
    if (options.gpus != nullptr) stated.names = options.gpus;
    if (const auto free = bytes_from(options.device_free)) stated.sizes = as_typed(*free);
    if (options.device_count == 0) return stated;
    if (stated.sizes || options.device_memory == nullptr || options.device_count > most_gpus)
        throw InvalidArgument("device_memory must hold device_count sizes, in place of device_free");
    stated.sizes = fmt::format("{}B", separated(std::span(options.device_memory, options.device_count), "B,"));
    return stated;
}

// A size that the caller leaves out is unknown, even where one pool has both.
Machine machine_from(const MachineFlags& stated, const loadproof_plan_options& options, const EngineEntry& entry) {
    const bool has_gpus = stated.names || stated.sizes;
    Machine machine = usable(stated.stated(entry.needs_cuda));
    if (!has_gpus && machine.has_device()) machine.devices = {Device()};
    if (!entry.needs_cuda) machine.host.free = stated.host_memory;
    if (entry.needs_cuda && !has_gpus) throw InvalidArgument("an engine needs gpus or device_memory");
    complete(machine, stated, options);
    return machine;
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

std::unique_ptr<Engine> engine_from(const loadproof_estimate_options* options) {
    const loadproof_estimate_options known = as_we_know_it(options, first_estimate_options);
    const EngineEntry& entry = engine_called(known.engine);
    std::unique_ptr<Engine> engine = entry.make();
    Flags flags;
    if (entry.needs_cuda) engine->declare_sizing(flags);  // The default engine has fields in their place.
    take_all(flags, known);
    if (entry.needs_cuda && (cache_from(known) || known.cache_bytes.is_set))
        throw InvalidArgument("with an engine, flags size the cache");
    usable(engine->check_use(nullptr));
    return engine;
}

PlanArguments arguments_from(const loadproof_plan_options* options, const Estimate& estimate) {
    constexpr auto growths = std::to_array<std::string_view>({"nothing", "context", "parallel"});
    const loadproof_plan_options known = as_we_know_it(options, first_plan_options);
    const EngineEntry& entry = engine_called(known.engine);
    if (!entry.needs_cuda && estimate.engine.name != entry.name)
        throw InvalidArgument("the estimate is another engine's, so the plan must name that engine too");
    std::unique_ptr<Engine> engine = entry.make();
    Flags flags;
    engine->declare_sizing(flags);
    if (const auto growth = choice_from<std::size_t>(known.grow, growths); growth > 0)
        take(flags, growth == 1 ? "--context=max" : "--parallel=auto");
    if (!entry.needs_cuda) flags = {};  // The default engine plans the estimate's own cache.
    engine->declare_launch(flags);
    MachineFlags stated = machine_flags_from(known);
    stated.declare(flags);
    for (const std::string& word : words_in(known)) take(flags, word);
    take_all(flags, known);

    Machine machine = machine_from(stated, known, entry);
    if (entry.needs_cuda) usable(engine->check_use(&machine));
    return {std::move(engine), std::move(machine), stated.reserves};
}

ServerCommand command_from(const char* const* words, std::size_t count) {
    const auto texts = texts_from(words, count, "words must hold word_count words");
    return usable(read_sound_command({texts.begin(), texts.end()}, Inherited::from_this_process()));
}

CommandPlanner planner_from(const loadproof_plan_options* options, const ServerCommand& command) {
    const loadproof_plan_options known = as_we_know_it(options, first_plan_options);
    if (known.grow != nullptr || (known.engine != nullptr && known.engine != command.engine->name))
        throw InvalidArgument("a command says its own engine and context");
    MachineFlags stated = machine_flags_from(known);
    Flags flags;
    stated.declare(flags);
    take_all(flags, known);
    CommandPlanner planner{.machine = machine_from(stated, known, *command.engine),
                           .reserves = stated.reserves,
                           .more_flags = words_in(known)};
    planner.machine.inherited = command.inherited;
    keep_the_visible_gpus(planner.machine, command);
    usable(planner.check_use(command));
    return planner;
}

}  // namespace loadproof::capi
