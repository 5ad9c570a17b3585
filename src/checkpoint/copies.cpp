#include <algorithm>
#include <map>
#include <set>

#include "checkpoint/file_names.hpp"
#include "checkpoint/numbered_names.hpp"
#include "checkpoint/whole_model.hpp"
#include "core/text.hpp"

namespace loadproof {
namespace {

// For two files, the earlier first: what shows that they hold the same weights.
using Overlaps = std::map<std::pair<std::size_t, std::size_t>, std::string>;

// Two models may give one name to tensors of different shapes, and those are no copies.
Overlaps overlaps_by_tensors(std::span<const Shard> shards) {
    std::size_t tensor_count = 0;
    for (const Shard& shard : shards) tensor_count += shard.tensors.size();
    NameTable names(tensor_count);
    std::vector<std::pair<std::size_t, const Tensor*>> first_holders;

    Overlaps overlaps;
    for (std::size_t file = 0; file < shards.size(); ++file) {
        for (const Tensor& tensor : shards[file].tensors) {
            const auto [number, is_new] = names.add(tensor.name);
            if (is_new) first_holders.emplace_back(file, &tensor);
            const auto [first_file, first] = first_holders[number];
            if (is_new || overlaps.contains({first_file, file})) continue;
            if (std::ranges::equal(first->shape, tensor.shape))
                overlaps[{first_file, file}] = "both hold the tensor " + excerpt(tensor.name);
        }
    }
    return overlaps;
}

// With no headers, only two uploads under one name can be told, and a browser's "model (1).safetensors".
Overlaps overlaps_by_names(std::span<const Shard> shards) {
    std::map<std::string, std::size_t> first_by_name;
    for (std::size_t file = 0; file < shards.size(); ++file)
        first_by_name.try_emplace(without_numbers(shards[file].path), file);

    Overlaps overlaps;
    for (std::size_t file = 0; file < shards.size(); ++file) {
        std::string name = without_numbers(shards[file].path);
        if (const std::size_t mark = name.rfind(" ("); mark != std::string::npos && name.ends_with(").safetensors"))
            name = name.substr(0, mark) + ".safetensors";
        const auto first = first_by_name.find(name);
        if (first == first_by_name.end()) continue;
        if (set_name_of(shards[first->second].path) == set_name_of(shards[file].path)) continue;
        overlaps[std::minmax(first->second, file)] = "they are named as two copies of one model";
    }
    return overlaps;
}

// A browser's second download of a numbered shard is a set of its own, which no loader asks for.
bool is_plainly_the_model(const Shard& shard) { return is_conventional_name(shard.path) && !shard.path.contains(" ("); }

// To leave out a file that holds more than the model does would lose those tensors.
Result<void> check_adds_nothing(const Shard& copy, const std::set<std::string_view>& models_tensors) {
    for (const Tensor& tensor : copy.tensors) {
        if (models_tensors.contains(tensor.name)) continue;
        return refuse(Code::ambiguous, copy.path, "it repeats tensors of the model beside it, and adds {}",
                      excerpt(tensor.name));
    }
    return {};
}

Result<void> leave_out(std::vector<Shard>& shards, const std::set<std::string>& copies) {
    const auto is_a_copy = [&copies](const Shard& shard) { return copies.contains(set_name_of(shard.path)); };
    std::set<std::string_view> models_tensors;
    for (const Shard& shard : shards) {
        if (is_a_copy(shard)) continue;
        for (const Tensor& tensor : shard.tensors) models_tensors.insert(tensor.name);
    }
    for (const Shard& shard : shards) {
        if (is_a_copy(shard)) TRY(check_adds_nothing(shard, models_tensors));
    }
    std::erase_if(shards, is_a_copy);
    return {};
}

}  // namespace

Result<void> leave_out_copies(Checkpoint& checkpoint) {
    std::vector<Shard>& shards = checkpoint.shards;
    if (shards.size() == 1) return {};
    const bool has_headers = checkpoint.depth == Depth::headers;

    std::set<std::string> copies;
    std::vector<std::string> repeating;
    for (const auto& [files, sign] : has_headers ? overlaps_by_tensors(shards) : overlaps_by_names(shards)) {
        const Shard& first = shards[files.first];
        const Shard& second = shards[files.second];
        if (are_rival_variants(first.path, second.path)) continue;
        if (is_of_one_rank(first.path) && is_of_one_rank(second.path)) continue;
        if (set_name_of(first.path) == set_name_of(second.path)) {
            repeating.push_back(second.path);
        } else if (is_plainly_the_model(first) != is_plainly_the_model(second)) {
            copies.insert(set_name_of(is_plainly_the_model(first) ? second.path : first.path));
        } else {
            return refuse(Code::ambiguous, second.path, "it may be a copy of {}: {}", first.path, sign);
        }
    }
    if (!repeating.empty()) {
        checkpoint.warnings.push_back(
            {"repeated_tensors", "counted whole, with tensors that an earlier shard holds too: " + listed(repeating)});
    }
    return copies.empty() ? Result<void>() : leave_out(shards, copies);
}

}  // namespace loadproof
