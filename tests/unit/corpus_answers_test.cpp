// The fuzzers' inputs reach nearly every branch of the readers, but their laws allow many answers. This pins the one
// that is given, so that none changes by accident. To accept a change, run with LOADPROOF_REWRITE=1.
#include <filesystem>
#include <map>

#include <gtest/gtest.h>
#include <fmt/ranges.h>

#include "core/size_text.hpp"
#include "formats/lfs_pointer.hpp"
#include "formats/safetensors_header.hpp"
#include "fuzz/stored_input.hpp"
#include "fuzz/targets/inputs.hpp"
#include "io/text_file.hpp"
#include "machine/host_probe.hpp"
#include "report/escape.hpp"
#include "snapshot.hpp"

namespace loadproof::fuzz {
namespace {

// Without the remedy, which goes with the code.
std::string cause_of(const Refusal& refusal) {
    return fmt::format("{}: {}", name_of(refusal.code), refusal.message.substr(0, refusal.message.rfind(". ")));
}

std::string estimate_of(const cases::Image& image, const EstimateRequest& request) {
    const Result<Estimate> estimate = subjects::reference_estimate(*fuzzed_source(image), request);
    if (!estimate) return cause_of(estimate.error());
    std::string said = fmt::format("{} {} {}", estimate->weight_bytes.value_or(0_B).count(),
                                   estimate->tensor_bytes.value_or(0_B).count(),
                                   estimate->banks ? estimate->banks->total_bytes.count() : 0);
    for (const Warning& warning : estimate->warnings) said += fmt::format(" {}", warning.code);
    return said;
}

std::string answer_to_gguf(const std::string& input) {
    return estimate_of({.nodes = {{"m.gguf", sparse_file(input)}}}, {.file = "m.gguf"});
}

std::string answer_to_table(const std::string& input) {
    return estimate_of({.nodes = {{"t", cases::Node::with_text(input)}}}, {.file = "t", .is_table = true});
}

std::string answer_to_index(const std::string& input) {
    TextFile file("i", input);
    const auto index = read_safetensors_index(file);
    if (!index) return cause_of(index.error());
    return fmt::format("{} in {}, claiming {}", index->tensor_count(), index->files.size(),
                       index->total_size.value_or(0));
}

std::string answer_to_header(const std::string& input) {
    FuzzedFile file("s", sparse_shard(input));
    const auto tensors = SafetensorsReader().read(file);
    return tensors ? std::to_string(tensors->size()) : cause_of(tensors.error());
}

std::string answer_to_size(const std::string& input) {
    const auto size = parse_size(input);
    return size ? fmt::format("{} {}", size->count(), in_binary_units(*size)) : size.error();
}

std::string answer_to_pointer(const std::string& input) {
    TextFile file("p", input);
    const auto size = read_lfs_pointer(file);
    if (!size) return cause_of(size.error());
    return *size ? std::to_string((*size)->count()) : "no pointer";
}

std::string answer_to_machine_text(const std::string& input) {
    const Host host = probe_host(system_files_in(input));
    return host.free ? std::to_string(host.free->count()) : host.unknown_because;
}

TEST(Wording, OfTheCorpus) {
    const std::map<std::string, std::string (*)(const std::string&)> answerers{
        {"checkpoint", [](const std::string& input) { return estimate_of(unpacked(input), {}); }},
        {"gguf", answer_to_gguf},
        {"header_vs_naive", answer_to_header},
        {"index", answer_to_index},
        {"index_vs_naive", answer_to_index},
        {"lfs_pointer", answer_to_pointer},
        {"machine_text", answer_to_machine_text},
        {"safetensors_header", answer_to_header},
        {"size", answer_to_size},
        {"table", answer_to_table}};

    std::set<std::string> lines;
    for (const auto& [target, answer_to] : answerers) {
        for (const auto& entry : std::filesystem::directory_iterator(LOADPROOF_SOURCE_DIR "/corpus/fuzz/" + target)) {
            lines.insert(fmt::format("{}/{:.6} {}", target, entry.path().filename().native(),
                                     printable(answer_to(read_input(entry.path()).value()))));
        }
    }
    expect_as_kept("corpus", fmt::to_string(fmt::join(lines, "\n")));
}

}  // namespace
}  // namespace loadproof::fuzz
