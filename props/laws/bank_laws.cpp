#include <algorithm>

#include "case/model_facts.hpp"
#include "laws/compare.hpp"
#include "subjects/ledger.hpp"
#include "subjects/pattern_reader.hpp"

namespace loadproof::laws {
namespace {

using BanksOrFailure = std::expected<Banks, Failure>;

BanksOrFailure banks_in(const Estimate& estimate) {
    if (estimate.banks) return *estimate.banks;
    return fail(Fault::violation, "the banks are {}, not sized", name_of(estimate.banks_status));
}

BanksOrFailure banks_of(const Subject& subject, const Case& example) {
    return banks_in(TRY(answered(Trial(subject.parts.value(), example).estimate())));
}

Outcome exact_layer_by_layer(const Subject& subject, const Case& example) {
    TRY(estimate_is_true(subject, example));
    const cases::TrueBanks truth = cases::true_banks(example);
    const Banks banks = TRY(banks_of(subject, example));
    for (std::size_t i = 0; i < truth.layers.size(); ++i) {
        TRY(compare_count("a layer's number", truth.layers[i].block, banks.layers[i].block));
        TRY(compare_count("layer_bytes", static_cast<std::uint64_t>(truth.bytes_of(truth.layers[i])),
                          banks.layers[i].bytes.count()));
    }
    return {};
}

// Each slot must start with its own expert's pieces, so two slots cannot have overlapped.
Outcome holds_every_expert(const LoadedBank& bank, const cases::TrueBanks& truth, std::size_t alignment) {
    const cases::TrueLayer& layer = truth.layers.at(bank.layer);
    const cases::TrueBank& true_bank = layer.banks.at(bank.component);
    const std::size_t stride = bank.memory.size() / truth.experts;
    if (bank.memory.size() % truth.experts != 0 || stride % alignment != 0 || stride < true_bank.payload) {
        return fail(Fault::violation, "block {} has a bank of {} bytes, which is not {} aligned slots for its experts",
                    layer.block, bank.memory.size(), truth.experts);
    }
    std::vector<char> expected;
    for (std::uint64_t expert = 0; expert < truth.experts; ++expert) {
        std::span<const char> slot = bank.memory.subspan(expert * stride, stride);
        for (std::size_t piece = 0; piece < true_bank.pieces.size(); ++piece) {
            expected.resize(static_cast<std::size_t>(true_bank.pieces[piece]));
            cases::write_pattern(cases::pattern_key(layer.block, bank.component, piece), expert * expected.size(),
                                 expected);
            if (std::memcmp(slot.data(), expected.data(), expected.size()) != 0) {
                return fail(Fault::violation, "expert {} of block {} did not arrive intact", expert, layer.block);
            }
            slot = slot.subspan(expected.size());
        }
    }
    return {};
}

// No stride would serve with one step of its alignment less. In the uniform layout a stride has to serve every layer.
Outcome wastes_no_slot(const LoadedBank& bank, const cases::TrueBanks& truth, cases::Layout layout,
                       std::size_t alignment) {
    const std::size_t stride = bank.memory.size() / truth.experts;
    cases::Wide served = truth.layers.at(bank.layer).banks.at(bank.component).payload;
    for (const cases::TrueLayer& layer : truth.layers) {
        if (layout == cases::Layout::uniform) served = std::max(served, layer.banks.at(bank.component).payload);
    }
    if (stride < served)
        return fail(Fault::undercount, "a stride of {} bytes does not hold every layer's expert", stride);
    if (stride >= served + alignment)
        return fail(Fault::overcount, "a stride of {} bytes would serve with {} less", stride, alignment);
    return {};
}

// This looks only at what happened: the blocks that the allocator handed out, and the bytes in them.
Outcome estimate_equals_allocation(const Subject& subject, const Case& example) {
    const Trial trial(subject.parts.value(), example);
    const Estimate estimate = TRY(answered(trial.estimate()));
    const Banks banks = TRY(banks_in(estimate));

    Ledger ledger({}, 4096, true);
    PatternReader reader(trial.source(), estimate);
    const Loaded loaded = TRY(answered(subject.parts->load(estimate, {.has_host_banks = true}, reader, ledger, {})));

    std::uint64_t handed_out = 0;
    for (const Ledger::HostBlock& block : ledger.host_blocks()) handed_out += block.memory.size();
    TRY(compare_count("bank_bytes", handed_out, banks.total_bytes.count()));

    const cases::TrueBanks truth = cases::true_banks(example);
    const std::size_t alignment = example.safetensors() != nullptr ? 1 : 64;
    TRY(compare_count("the number of banks", truth.components.size() * truth.layers.size(), loaded.banks.size()));
    TRY(compare_count("the number of blocks", loaded.banks.size(), ledger.host_blocks().size()));
    for (std::size_t i = 0; i < loaded.banks.size(); ++i) {
        const LoadedBank& bank = loaded.banks[i];
        const std::span<char> block = ledger.host_blocks()[i].memory;
        if (bank.memory.data() != block.data() || bank.memory.size() != block.size() ||
            (truth.components.size() * bank.layer) + bank.component != i) {
            return fail(Fault::violation, "bank {} is not the block that was allocated for it", i);
        }
        TRY(holds_every_expert(bank, truth, alignment));
        TRY(wastes_no_slot(bank, truth, example.request.layout, alignment));
    }
    return {};
}

Outcome layouts_in_order(const Subject& subject, const Case& example) {
    Case other = example;
    other.request.layout = cases::Layout::compact;
    const Banks compact = TRY(banks_of(subject, other));
    other.request.layout = cases::Layout::uniform;
    const Banks uniform = TRY(banks_of(subject, other));

    TRY(compare_count("bank_payload_bytes", uniform.payload_bytes.count(), compact.payload_bytes.count()));
    if (uniform.payload_bytes <= compact.total_bytes && compact.total_bytes <= uniform.total_bytes) return {};
    return fail(Fault::violation, "payload {}, compact {} and uniform {} are not in order",
                uniform.payload_bytes.count(), compact.total_bytes.count(), uniform.total_bytes.count());
}

Outcome unchanged_by_splitting(const Subject& subject, const Case& example) {
    Case other = example;
    auto& model = std::get<cases::GgufModel>(other.model);
    model.parts = model.parts == 1 ? 2 + (model.geometry.layers.size() % 4) : 1;
    model.empty_first_part = false;
    model.part_names = {};
    other.request.named = std::min(other.request.named, cases::Named::last_file);
    return unchanged_by(subject, example, other, "bank_bytes");
}

Outcome table_agrees_with_file(const Subject& subject, const Case& example) {
    cases::TableModel table{.geometry = *example.geometry()};
    table.geometry.layers.clear();
    for (const std::size_t block : cases::bank_layers(example)) {
        table.geometry.layers.emplace_back(example.geometry()->layers[block]).fused = false;
    }
    return unchanged_by(subject, example, {.model = table, .request = {.layout = example.request.layout}},
                        "bank_bytes");
}

}  // namespace

std::vector<Law> bank_laws() {
    using enum cases::Format;
    using enum Recipe::Health;
    using enum Recipe::Size;
    return {
        {"gguf.exact",
         "every count is exact, with or without banks",
         {.formats = {gguf}, .manifests = Recipe::Manifests::with_an_answer, .reaches_extremes = true},
         estimate_is_true,
         {"first_part_only", Fault::undercount}},
        {"gguf.damage_refused",
         "every damage is refused with its code",
         {.formats = {gguf}, .health = damaged, .manifests = Recipe::Manifests::with_an_answer},
         estimate_is_true,
         {"short_file_unseen", Fault::fail_open}},
        {"banks.exact",
         "each layer's banks follow from its own types",
         {.formats = {gguf, table, safetensors}, .has_banks = true},
         exact_layer_by_layer,
         {"first_layer_for_all", Fault::undercount}},
        {"banks.equal_allocation",
         "a real loader takes just the estimate, and every expert arrives in a slot with no waste",
         {.formats = {gguf, gguf, table, safetensors, safetensors},
          .size = loadable,
          .has_banks = true,
          .reads_headers = true},
         estimate_equals_allocation,
         {"raw_bank_bytes", Fault::undercount}},
        {"banks.layouts_in_order",
         "payload ≤ compact ≤ uniform",
         {.formats = {gguf, table}, .has_banks = true},
         layouts_in_order,
         {"compact_rounds_down", Fault::violation}},
        {"banks.splitting",
         "splitting a GGUF, or merging it, leaves its banks as they are",
         {.formats = {gguf}, .has_banks = true},
         unchanged_by_splitting,
         {"layers_of_first_part", Fault::undercount},
         Asks{"bank_bytes", {gguf}, {cases::Feature::split}}},
        {"banks.table_agrees",
         "a layer-type table gives what the file does",
         {.formats = {gguf}, .has_banks = true},
         table_agrees_with_file,
         {"counts_mtp_layers", Fault::undercount},
         Asks{"bank_bytes", {gguf, table}}},
        {"banks.bad_table_refused",
         "an unknown, incomplete or malformed table gives no number",
         {.formats = {table}, .health = damaged},
         estimate_is_true,
         {"unknown_type_is_free", Fault::fail_open}},
        {"banks.overflow",
         "banks just under 2^53 bytes are counted, and larger ones are refused",
         {.formats = {table, gguf}, .size = near_limit, .has_banks = true},
         estimate_is_true,
         {"bank_overflow_is_zero", Fault::fail_open}},
    };
}

}  // namespace loadproof::laws
