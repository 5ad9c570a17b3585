#include "case/types.hpp"
#include "case_file/case_schema.hpp"
#include "core/text.hpp"
#include "fuzz/targets/inputs.hpp"
#include "fuzz/targets/seeds.hpp"

namespace loadproof::fuzz {
namespace {

Inputs words_of(std::string_view parted_by_bars, Inputs words = {}) {
    for (const std::string_view word : split(parted_by_bars, '|')) words.emplace_back(word);
    return words;
}

template <class Items>
Inputs with_quoted_names(const Items& items, Inputs words) {
    for (const auto& item : items) words.push_back(fmt::format("\"{}\"", item.name));
    return words;
}

Inputs json_words() {
    return words_of(R"(null|true|{}|[]|":"|","|\u0000|\ud83e\udd99|\udc00|\/|-0|1e3|.0|4294967296|9007199254740991|)"
                    "9007199254740992|18446744073709551615|18446744073709551616|\xEF\xBB\xBF");
}

}  // namespace

Inputs index_words() {
    return words_of(R"("weight_map"|"metadata"|"total_size"|.safetensors|./|../|//|/.)", json_words());
}

Inputs header_words() {
    return with_quoted_names(cases::dtypes,
                             words_of(R"("dtype"|"shape"|"data_offsets"|"__metadata__"|[0,0])", json_words()));
}

Inputs gguf_words() {
    return words_of(
        "GGUF|general.architecture|general.alignment|general.type|split.no|split.count|split.tensors.count|qwen3moe|"
        "nemotron_h_moe|.block_count|.expert_count|.embedding_length|.expert_feed_forward_length|.moe_latent_size|"
        ".nextn_predict_layers|.leading_dense_block_count|blk.0.|blk.1.|ffn_gate_exps.weight|ffn_up_exps.weight|"
        "ffn_down_exps.weight|ffn_gate_up_exps.weight|ffn_gate_inp.weight|ffn_up.0.weight|tokenizer.",
        edge_numbers());
}

Inputs table_words() {
    return with_quoted_names(
        cases::ggml_types,
        words_of(R"("layer_table"|"hidden"|"intermediate"|"experts"|"layer_count"|"layers"|"gate"|"up"|"down")",
                 json_words()));
}

Inputs case_words() {
    Inputs words = with_quoted_names(cases::all_damages, with_quoted_names(cases::ggml_types, header_words()));
    const auto add_fields = [&words]<class... Structs>(const Structs&... /*tags*/) {
        (cases::for_each_field<Structs>(
             [&words](const auto& field) { words.push_back(fmt::format("\"{}\": ", field.name)); }),
         ...);
    };
    add_fields(cases::Case{}, cases::SafetensorsModel{}, cases::Shard{}, cases::Tensor{}, cases::GgufModel{},
               cases::Layer{}, cases::Request{}, cases::Launch{}, cases::Damage{});
    return words_of(R"(-00001-of-00002|.gguf|._|.experts.|"absent"|"link"|"lfs_pointer"|"last_file"|"unlisted")",
                    std::move(words));
}

Inputs archive_words() {
    return words_of(R"("weight_map"|"total_size"|./|../|.aria2|.gguf|-1-of-2|model.safetensors.index.json|)"
                    "\n@@ | text\n| 0\n",
                    header_words());
}

Inputs pointer_words() { return words_of("version https://git-lfs|\nsize |\r\n|9007199254740992"); }
Inputs name_words() { return words_of("-of-|00000|00001|18446744073709551615|.safetensors|\xE2\x80\xAE|\xC2\x9B"); }
Inputs size_words() { return words_of("KiB|MiB|GiB|TB|PB|B|.|,5|-|9007199254740991|999999999999"); }

Inputs machine_words() {
    return words_of(
        "MemAvailable:| kB\n|max\n|0::/|:memory:/|/..| - cgroup2 |\\040|9223372036854771712|total_dirty |file_dirty |"
        "CommitLimit:|Committed_AS:|Node 0 MemFree:|Node 1 MemFree:|:cpuset:/|unlimited");
}

Inputs adapter_words() {
    return words_of(R"("error"|"unsupported"|"features"|"layout"|"compact"|"version"|inf|nan|%|=)", json_words());
}
Inputs known_words() { return words_of(R"("crash"|"fail_open"|"subfolder"|"reason"|"entries")", case_words()); }

Inputs edge_numbers() {
    Inputs numbers;
    for (const unsigned shift : {8U, 16U, 31U, 32U, 53U, 63U}) {
        numbers.push_back(number_bytes(std::uint64_t{1} << shift));
        numbers.push_back(number_bytes((std::uint64_t{1} << shift) - 1));
    }
    return numbers;
}

std::string dictionary_text(const Inputs& words) {
    std::string text;
    for (const std::string& word : words) {
        text += '"';
        for (const char c : word) {
            const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
            text += is_plain ? std::string(1, c) : fmt::format("\\x{:02x}", static_cast<std::uint8_t>(c));
        }
        text += "\"\n";
    }
    return text;
}

Inputs config_words() {
    return {"\"hidden_size\":",    "\"text_config\":", "Infinity", "-Infinity", "NaN", "null", "[1,1]",
            "18446744073709551616"};
}

Inputs server_words() {
    return words_of(
        "hf:|https://|//hub|@|%2F|/resolve/|206 |302 |404 |503 |location:|link:|etag:|retry-after:|ratelimit:;t=|"
        "content-range:bytes |x-error-code:GatedRepo\n|model_index.json|.gguf|.safetensors");
}

Inputs manifest_words() {
    return words_of(
        R"("path":|"kind":"link","target":|"size":|"cut":|"text":|"values":[1,2]|{"packed":1}|"model":|"gguf"|)"
        R"("--sizes-only"|"--with=|"--variant=|"--pin-budget=|layers.1.experts.|_blocks|.scales|.bias|)"
        "model.safetensors.index.json|refs/main|../",
        with_quoted_names(cases::ggml_types, header_words()));
}

}  // namespace loadproof::fuzz
