#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "case/types.hpp"
#include "engines/banks/planner.hpp"
#include "engines/banks/report.hpp"
#include "estimate/estimate.hpp"
#include "formats/gguf_header.hpp"
#include "formats/model_config.hpp"
#include "formats/safetensors_header.hpp"
#include "fuzz/targets/bodies.hpp"
#include "fuzz/targets/flagged_manifest.hpp"
#include "fuzz/targets/inputs.hpp"
#include "fuzz/targets/naive.hpp"
#include "io/text_file.hpp"
#include "oracle/read_header.hpp"
#include "subjects/failing_source.hpp"
#include "subjects/trial.hpp"

namespace loadproof::fuzz {
namespace {

using cases::Node;
using cases::Wide;

Checked is_explained(const Refusal& refusal) {
    return require(!refusal.file.empty() && refusal.message.starts_with(refusal.file), "a refusal names its file");
}

Result<SafetensorsIndex> index_in(std::string text) {
    TextFile file("index.json", std::move(text));
    return read_safetensors_index(file);
}

Result<TensorList> tensors_in(Node shard) {
    FuzzedFile file("a.safetensors", std::move(shard));
    return SafetensorsReader().read(file);
}

Checked lie_in_order_inside(const TensorList& tensors, std::uint64_t file_bytes) {
    Wide end = 0;
    for (const Tensor& tensor : tensors) {
        Wide elements = 1;
        for (const std::uint64_t dimension : tensor.shape) elements = std::min(elements * dimension, Wide{1} << 63U);
        TRY(require(elements * tensor.type->block_bytes == Wide{tensor.bytes.count()} * tensor.type->block_elements,
                    "a tensor's bytes follow from its shape"));
        TRY(require(tensor.offset >= end, "tensors do not overlap"));
        end = Wide{tensor.offset} + tensor.bytes.count();
    }
    return require(end <= file_bytes, "tensors end inside their file");
}

Checked banks_are_sound(const Estimate& estimate) {
    if (!estimate.banks) return {};
    const Banks& banks = *estimate.banks;
    Wide total = 0;
    for (const BankLayer& layer : banks.layers) {
        for (const Bank& bank : layer.banks) {
            total += Wide{bank.stride.count()} * banks.experts;
            TRY(require(bank.payload > 0_B && bank.payload <= bank.stride &&
                            (banks.format != "gguf" || bank.stride.count() % 64 == 0),
                        "an expert fits its aligned slot"));
            for (const auto& [bytes, stored] : bank.pieces) {
                TRY(require(
                    std::ranges::all_of(stored,
                                        [&, each = Wide{bytes.count()} * (stored.size() == 1 ? banks.experts : 1)](
                                            const Piece::Stored& place) {
                                            return place.offset + each <= estimate.files[place.file].bytes.count();
                                        }),
                    "experts lie inside their file"));
            }
        }
    }
    TRY(require(total == banks.total_bytes.count(), "the banks add up"));

    const Result<BankPlan> plan = plan_launch(estimate, {.devices = {{.free = 8_GiB}}, .host = {.free = 8_GiB}},
                                              {.reserves = {.pin_budget = 1_MiB}});
    return require(
        plan ? plan->pool_for(pageable_memory).need >= banks.total_bytes : plan.error().code == Code::overflow,
        "a plan charges all of the banks");
}

Checked is_reported_safely(const Estimate& estimate, const BankPlan& plan) {
    const std::string json = json_report(true, [&](JsonWriter& writer) { write_plan(writer, estimate, plan); });
    const auto is_control = [](char c) { return c != '\n' && static_cast<std::uint8_t>(c) < ' '; };
    return require(nlohmann::json::accept(json) && std::ranges::none_of(plan_text(estimate, plan), is_control),
                   "text from a checkpoint stays text in a report");
}

// Without dtypes it takes the config's word for the experts' format, and so checks some that headers leave unsized.
bool may_refuse_without_headers(const Estimate& whole, Code code) {
    using enum Code;
    const bool is_about_experts = code == incomplete_metadata || code == mismatch || code == overflow;
    return code == truncated || (is_about_experts && whole.banks_status == BanksStatus::unsized);
}

Result<Estimate> estimate_of(const cases::Image& image, const EstimateRequest& request) {
    return subjects::reference_estimate(*fuzzed_source(image), request);
}

Checked obeys_the_laws_of_any_launch(const FlaggedManifest& flagged) {
    const auto [image, request, machine, launch] = scene_of(flagged);
    const auto source = fuzzed_source(image);
    subjects::FailingSource sound(*source, UINT64_MAX);
    const Result<Estimate> estimate = subjects::reference_estimate(sound, request);
    for (std::uint64_t call = 0; call < std::min<std::uint64_t>(sound.calls(), 32); ++call) {
        subjects::FailingSource failing(*source, call);
        const cases::Answer answer = subjects::answer_of(subjects::reference_estimate(failing, request));
        TRY(require(answer.refusal == "io_error" || answer == subjects::answer_of(estimate),
                    "a failed call changes no number"));
    }
    if (!estimate)
        return require(estimate.error().message.starts_with(estimate.error().file), "a refusal names its file");
    TRY(banks_are_sound(*estimate));

    Result<BankPlan> plan = plan_launch(*estimate, machine, launch);
    if (!plan && launch.grow != Grow::nothing) {  // It may lack what growing needs.
        BankLaunch fixed = launch;
        fixed.grow = Grow::nothing;
        plan = plan_launch(*estimate, machine, fixed);
    }
    if (!plan)
        return require(plan.error().code == Code::overflow || estimate->banks_status == BanksStatus::unsized,
                       "a sized model has a plan");
    Wide allocated = 0;
    Wide needed = 0;
    for (const Allocation& allocation : plan->allocations) allocated += allocation.bytes.count();
    for (const Pool& pool : plan->pools) {
        needed += pool.place == pinned_memory ? 0 : pool.need.count();
        TRY(require(plan->verdict != Verdict::fits || pool.need <= pool.room.bytes.value_or(0_B),
                    "what fits has room"));
    }
    TRY(require(allocated <= needed, "every allocation is charged"));
    return is_reported_safely(*estimate, *plan);
}

}  // namespace

Checked fuzz_index(std::string_view input) {
    const auto index = index_in(std::string(input));
    if (!index) return is_explained(index.error());

    for (const std::string& path : index->files) {
        const std::string framed = '/' + path + '/';
        TRY(require(
            !framed.contains("//") && !framed.contains("/./") && !framed.contains("/../") && !path.contains('\0'),
            "an accepted name is plain and stays in its folder"));
    }
    TRY(require(std::set(index->files.begin(), index->files.end()).size() == index->files.size(),
                "each file is there once"));
    TRY(require(index->tensors_by_file.size() == index->files.size() &&
                    std::ranges::none_of(index->tensors_by_file, &std::vector<HashedName>::empty),
                "each file has a tensor, and each tensor a file"));

    const auto padded = index_in(std::string(input) + "\r\n");
    TRY(require(padded && padded->files == index->files, "trailing blanks change nothing"));
    return require(!index_in(std::string(input) + "{}"), "trailing data is refused");
}

Checked fuzz_safetensors_header(std::string_view input) {
    Node shard = sparse_shard(input);
    const auto tensors = tensors_in(shard);
    if (!tensors) return is_explained(tensors.error());
    TRY(lie_in_order_inside(*tensors, shard.size));

    shard.cut_to(shard.size - 1);
    const auto shorter = tensors_in(shard);
    return require(!shorter && shorter.error().code == Code::truncated, "a file that is one byte short is truncated");
}

Checked fuzz_gguf(std::string_view input) {
    cases::Image image;
    image.add("m.gguf", sparse_file(input));
    const Result<Estimate> estimate = estimate_of(image, {.file = "m.gguf"});
    if (!estimate) return is_explained(estimate.error());
    TRY(require(estimate->tensor_bytes <= estimate->weight_bytes,
                "no more tensor bytes are claimed than the file holds"));
    TRY(banks_are_sound(*estimate));

    Node& node = image.nodes.at("m.gguf");
    FuzzedFile file("m.gguf", node);
    const GgufHeader header = read_gguf_header(file).value();
    TRY(lie_in_order_inside(header.tensors, node.size));
    if (header.tensors.empty()) return {};

    const Tensor& last = header.tensors.end()[-1];
    node.cut_to(last.offset + last.bytes.count() - 1);
    return require(!estimate_of(image, {.file = "m.gguf"}), "a file that is one byte short is refused");
}

Checked fuzz_table(std::string_view input) {
    cases::Image image;
    image.add("t.json", Node::with_text(std::string(input)));
    const Result<Estimate> estimate = estimate_of(image, {.file = "t.json", .is_table = true});
    if (!estimate) return is_explained(estimate.error());
    TRY(banks_are_sound(*estimate));
    return require(naive_table_bytes(input) == estimate->banks->total_bytes.count(),
                   "the banks are what a naive reading gives");
}

Checked fuzz_index_against_naive(std::string_view input) {
    const auto ours = index_in(std::string(input));
    const auto naive = naive_index(input);
    if (!ours) return require(!naive || is_exotic_json(input), "we accept the index that a naive reading does");
    TRY(require(naive.has_value(), "a naive reading accepts the index that we do"));

    std::map<std::string, std::string> files_by_tensor;
    for (std::size_t file = 0; file < ours->files.size(); ++file) {
        for (const HashedName& tensor : ours->tensors_by_file[file]) {
            TRY(require(files_by_tensor.emplace(tensor.text, ours->files[file]).second, "each tensor is there once"));
        }
    }
    return require(files_by_tensor == *naive, "both read the same weight map");
}

Checked fuzz_header_against_naive(std::string_view input) {
    const Node shard = sparse_shard(input);
    const auto ours = tensors_in(shard);
    const cases::HeaderReading naive = cases::read_safetensors(cases::FileStart::of(shard));
    if (naive.is_unusual) return {};
    const std::string_view text = std::string_view(shard.head).substr(0, naive.header_bytes);
    if (!ours)
        return require(naive.flaw || is_exotic_json(text.substr(8)), "we accept the header that a naive reading does");
    TRY(require(!naive.flaw, "a naive reading accepts the header that we do"));

    std::map<std::string, std::uint64_t> bytes_by_tensor;
    for (const Tensor& tensor : *ours) bytes_by_tensor.emplace(tensor.name, tensor.bytes.count());
    std::map<std::string, std::uint64_t> naive_bytes;
    for (std::size_t at = 0; at < naive.tensor_bytes.size(); ++at)
        naive_bytes.emplace(naive.listed->tensors[at].name, naive.tensor_bytes[at]);
    return require(bytes_by_tensor == naive_bytes, "both read the same tensors");
}

Checked fuzz_checkpoint(std::string_view input) {
    const cases::Image image = unpacked(input);
    const Result<Estimate> whole = estimate_of(image, {});
    const Result<Estimate> quick = estimate_of(image, {.depth = Depth::sizes_only});
    if (!whole) return is_explained(whole.error());
    TRY(banks_are_sound(*whole));
    if (!whole->folder.empty()) return {};

    Wide held = 0;
    std::set<std::string> counted_files;
    for (const auto& [path, bytes] : whole->files) {
        held += image.nodes.at(path).size;
        TRY(require(counted_files.insert(path).second && bytes.count() == image.nodes.at(path).size,
                    "each file counts once, whole"));
    }
    TRY(require(whole->weight_bytes->count() == held, "weight_bytes is the sum of the files"));
    TRY(require(whole->tensor_bytes->count() <= held, "no more tensor bytes are claimed than the files hold"));
    TRY(require(
        quick ? quick->weight_bytes == whole->weight_bytes : may_refuse_without_headers(*whole, quick.error().code),
        "reading no headers gives the same weight_bytes"));

    const auto index = image.nodes.find("model.safetensors.index.json");
    if (index == image.nodes.end()) return {};
    const auto map = naive_index(index->second.head);
    TRY(require(map.has_value(), "a checkpoint with a broken index is refused"));
    std::set<std::string> named;
    for (const auto& [tensor, path] : *map) named.insert(path);
    return require(named.empty() || named == counted_files, "the files are those that the index names");
}

Checked fuzz_config(std::string_view input) {
    TextFile file("config.json", std::string(input));
    const auto config = ModelConfig::parse(file);
    if (!config) return is_explained(config.error());
    const auto hidden = config->count({"hidden_size"});
    if (!hidden) return is_explained(hidden.error());
    return require(!*hidden || config->text("hidden_size").empty(), "a count is not also a text");
}

Checked fuzz_manifest(std::string_view input) {
    const auto flagged = FlaggedManifest::parse(input);
    return flagged ? obeys_the_laws_of_any_launch(*flagged) : Checked();
}

}  // namespace loadproof::fuzz
