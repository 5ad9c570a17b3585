#include <algorithm>
#include <iterator>

#include <fmt/format.h>

#include "core/text.hpp"
#include "fuzz/targets/sketch.hpp"

// Each row is one sketch, with a bar for a new line. tests/unit/wording/ has what is said of each.
namespace loadproof::fuzz {
namespace {

using Rows = std::initializer_list<std::string_view>;

// clang-format off
void add_folders(const auto& add) {
    add("", {
        "@ a.safetensors|t a I8 4|@ m.gguf",
        "@ a.safetensors|t a I8 4|@ m.gguf|t a I8 4096",
        "@ a.safetensors|@ a-1-of-2.safetensors|@ m.gguf",
        "@ a.safetensors|z 9007199254740000|@ b.safetensors|z 9007199254740000|@ m.gguf",
        "@ a.safetensors|t a I8 4|@ b.safetensors|? file a.safetensors",
        "@ a-1-of-2.safetensors|? file a-1-of-2.safetensors",
        "? file a-1-of-2.safetensors",
        "@ a.safetensors|@ x.safetensors.index.json|{\"weight_map\": {\"b\": \"b.safetensors\"}}|@ ._x.safetensors.index.json|? file a.safetensors",
        "@ a.safetensors|@ sub/b.safetensors|@ x.safetensors.index.json|{\"weight_map\": {\"a\": \"a.safetensors\", \"b\": \"sub/b.safetensors\"}}",
        "@ a.safetensors|@ x.safetensors.index.json|{\"weight_map\": {\"a\": \"a.safetensors\", \"b\": \"sub/b.safetensors\"}}",
        "@ a.safetensors|t a I8 4|@ model.safetensors.index.json|{\"metadata\": {\"total_size\": -1.5}, \"weight_map\": {\"a\": \"a.safetensors\"}}",
        "@ a.safetensors|t a I8 4|@ model.safetensors.index.json|{\"metadata\": {\"total_size\": 1e30}, \"weight_map\": {\"a\": \"a.safetensors\"}}",
        "@ a.safetensors|t a I8 4|@ model.safetensors.index.json|{\"metadata\": {\"total_size\": 65}, \"weight_map\": {\"a\": \"a.safetensors\"}}",
        "@ model.safetensors|@ model.safetensors.index.json|{\"weight_map\": {\"a\": \"a.safetensors\"}}",
        "@ b-1-of-2.safetensors|@ model.safetensors.index.json|{\"weight_map\": {\"a\": \"a.safetensors\"}}",
        "@ model.safetensors.index.json|{|z 2000000",
        "@ model.safetensors.index.json|{|z 600000000",
        "@ blob-gguf-1|t a I8 4|? file blob-gguf-1",
        "@ m.bin|PK|? file m.bin", "@ m.txt|text|? file m.txt", "@ m.json|{}|? file m.json", "? table",
        "@ mmproj.gguf|@ b.gguf|k general.type mmproj",
        "@ a.gguf|@ b.gguf|@ c.gguf|@ mmproj.gguf",
        "@ a.gguf|broken", "@ m-1-of-2.gguf", "@ m-00000-of-00001.gguf", "@ m-00001-of-100000.gguf",
        "@ m.gguf|k split.count 2", "@ m.gguf|k split.count two", "@ m.gguf|k general.architecture 1",
        "@ m.gguf|t scalar F32|t empty F32 0|z 64", "@ m.gguf|? bank_format 0",
        "@ m.gguf|t a I8 9007199254740000|t b I8 9007199254740000",
        "@ m.gguf|t a I8 9007199254740890|t b I8 1",
        "@ m.gguf|z 9007199254740000|@ n.gguf|z 9007199254740000|? file m.gguf|? with n.gguf",
        "@ m.gguf|? with m.gguf", "@ m.gguf|? with absent.gguf",
        "@ M-Q8_0.gguf|t a I8 8|@ M-Q4_0.gguf|? variant Q8_0",
        "@ m.safetensors|? variant fp16", "@ m.safetensors|? variant fp16|? file m.safetensors",
        "@ m.fp16.safetensors|? variant fp16|? file m.fp16.safetensors",
        "@ m.fp16.safetensors|@ a.safetensors.index.fp16.json|{}|? variant fp16",
        "@ a.safetensors.index.fp16.json|{}|@ b.safetensors.index.fp16.json|{}|? variant fp16",
        "@ a.safetensors.index.fp16.json|[]|? variant fp16",
        "@ snapshots/a/m.gguf|@ snapshots/.DS_Store|x", "@ snapshots/a/m.gguf|@ snapshots/b/m.gguf", "@ snapshots/.x|x",
        "@ snapshots/a/m.gguf|@ own.gguf", "@ snapshots/a/m.gguf|@ own.safetensors", "@ snapshots/a/m.gguf|@ model_index.json|{}",
        "@ snapshots/a/m.gguf|@ model.safetensors.index.json|{}",
        "@ model_index.json|{\"a\": [\"x\", \"AudioTokenizer\"], \"b\": \"odd\", \"c\": [\"x\", \"Tokenizer\"]}|@ a/m.safetensors|@ b/m.safetensors|@ c/vocab.txt|x",
        "@ model_index.json|{\"../a\": [\"x\", \"Model\"]}", "@ model_index.json|{\"a/b\": [\"x\", \"Model\"]}",
        "@ model_index.json|{\"\": [\"x\", \"Model\"]}", "@ model_index.json|{\"a\\u0000\": [\"x\", \"Model\"]}",
        "@ model_index.json|{\"a\": [\"x\", \"Model\"]}|@ a/m.safetensors|? variant fp16|? file model_index.json",
        "@ model_index.json|{\"a\": [\"x\", \"Model\"]}|@ a/m.safetensors|t layers.0.experts.0.w1 I8 1",
    });
    add("@ m-00002-of-00002.gguf|k split.no 1|@ m-00001-of-00002.gguf|", {
        "k split.no 0", "k split.no 0|k split.count 2", "k split.no 0|k split.count 3", "k split.no zero|k split.count 2", "k split.count 2",
        "k split.no 0|k split.count 2|k split.tensors.count none",
    });
}

void add_gguf_experts(const auto& add) {
    const std::string model = "@ m.gguf|k general.architecture m|";
    add(model, {
        "k m.expert_count two", "k m.expert_count 2", "k m.expert_count 2|k m.block_count one|t a I8 1",
        "k m.expert_count 2|k m.block_count 16385|t a I8 1", "k m.expert_count 1|k m.block_count 1|t blk.0.a I8 1|t blk.01.a I8 1",
        "k m.expert_count 2|k m.block_count 1|k m.leading_dense_block_count 1|t blk.0.ffn_up.weight I8 1",
        "k m.expert_count 2|k m.block_count 2|k m.nextn_predict_layers 1|t blk.0.a I8 1|t blk.1.ffn_gate_inp.weight I8 1",
    });
    add(model + "k m.expert_count 2|k m.block_count 1|t blk.0.ffn_down_exps.weight I8 3 5 2|", {
        "k m.nextn_predict_layers 1", "k m.nextn_predict_layers one", "k m.leading_dense_block_count one", "k m.leading_dense_block_count 1",
        "t blk.0.ffn_gate_up_exps.weight I8 5 6 2|t blk.0.ffn_up_exps.weight I8 5 3 2",
        "t blk.0.ffn_gate_up_exps.weight I8 5 6 2|t blk.0.ffn_gate_exps.weight I8 5 3 2",
        "t blk.0.ffn_gate_up_exps.weight I8 5 3 2", "t blk.0.ffn_up_exps.weight I8 5 4 2",
        "t blk.0.ffn_gate_exps.weight I8 5 4 2|t blk.0.ffn_up_exps.weight I8 5 3 2",
    });
    add(model + "k m.expert_count 2|k m.block_count 1|t blk.0.ffn_down_exps.weight I8 3 5 2|t blk.0.ffn_up_exps.weight I8 5 3 2|", {
        "k m.embedding_length five", "k m.moe_latent_size five", "k m.expert_feed_forward_length three", "k m.expert_feed_forward_length 3 3",
        "? wsl|? experts 2|? device 9000000000|? host 9000000000", "? wsl|? pin_budget 1|? unprobed why",
        "? unified|? device 1|? total 9000000000|? host 9000000000", "? unified|? device 1|? total 268435456|? host 9000000000",
        "? experts 2|? slots 18446744073709551615", "? experts 2|? staging 18446744073709551615",
        "? experts 2|? slots 100000000000000", "? experts 2|? slots 100000000000000|? unified", "? experts 2|? slots 100000000000000|? no_device",
        "? experts 2|? staging 100000000000000", "? compact",
    });
    add("? table t.json|@ t.json|{\"layer_table\": 1, \"experts\": 1, \"layer_count\": 1, \"intermediate\": 1, ", {
        "\"hidden\": 9007199254740991, \"layers\": [{\"gate\": \"I8\", \"up\": \"I8\", \"down\": \"I8\"}]}",
        "\"hidden\": 9007199254740991, \"layers\": [{\"gate\": \"F32\", \"up\": \"I8\", \"down\": \"I8\"}]}",
        "\"hidden\": 9007199254740991, \"layers\": [{\"up\": \"F32\", \"down\": \"I8\"}]}",
        "\"hidden\": 9007199254740991, \"layers\": [{\"up\": \"I8\", \"down\": \"F32\"}]}",
        "\"hidden\": 9007199254740991, \"layers\": [{\"up\": \"I8\", \"down\": \"I8\"}]}",
        "\"hidden\": 4503599627370495, \"layers\": [{\"up\": \"I8\", \"down\": \"F16\"}]}",
        "\"hidden\": 4503599627370400, \"layers\": [{\"up\": \"I8\", \"down\": \"I8\"}]}",
        "\"hidden\": 4503599627370400, \"layers\": [{\"up\": \"I8\", \"down\": \"I8\"}]}|? experts 2",
        "\"hidden\": 1, \"layers\": {}}",
    });
}

void add_stored_experts(const auto& add) {
    const std::string plain = "@ m.safetensors|t layers.0.experts.0.w3 F16 2 4|t layers.0.experts.0.w2 F16 4 2|";
    const std::string config = "@ config.json|{\"hidden_size\": 4, \"intermediate_size\": 2, \"num_experts\": 1";
    add(plain + config, {
        "}", ", \"hidden_size\": [4, 4]}", ", \"hidden_size\": [4, 8]}", ", \"hidden_size\": [4, \"8\"]}", ", \"hidden_size\": 16777217}",
        ", \"hidden_size\": null}", ", \"num_experts\": 1.5}", ", \"intermediate_size\": -2}", ", \"num_hidden_layers\": 0}",
        ", \"num_hidden_layers\": \"one\"}", ", \"hidden_act\": \"silu\", \"mlp_hidden_act\": \"relu2\"}", "}|z 40000000",
        ", \"quantization_config\": {\"quant_method\": \"awq\"}}", "}|@ hf_quant_config.json|{", "}|@ m.fp16.safetensors",
        ", \"hidden_size\": 16777216, \"intermediate_size\": 16777216, \"num_experts\": 99, \"expert_dtype\": \"fp4\"}|@ m.safetensors|t layers.0.experts.0.w2.x I8 1|? bank_format 0",
    });
    add(config + "}|" + plain, {
        "t layers.0.experts.1.w3 F16 2 4", "t layers.0.experts.0.w3.weight F16 2 4", "t layers.0.experts.w3 F16 1 2 4",
        "t layers.0.experts.0.w13 F16 4 4", "t layers.0.experts.0.w1 F32 2 4", "t layers.0.experts.0.w1 F16",
        "t layers.0.experts.0.w1 F32 9 64|? bank_format 0", "t layers.0.experts.7.w1 F32 2 4|? bank_format 0",
        "t layers.0.experts.0.other F16 1", "t layers.x.experts.0.w1 F16 1", "t b.layers.1.experts.0.w1 F16 1", "t experts.0.w1 F16 1",
        "t a.mtp.layers.0.experts.0.w1 F16 1", "t layers.1.switch_mlp.w1 F16 1", "t layers.0.experts.0.w1.bias F16 2",
        "t layers.0.experts.0.w3.bias F16 2|t layers.0.shared_experts.w1 F16 1|t embed F16 1|t self_attn.q I32 1|t x.weight_scale I16 1|t y U32 1",
    });
    const std::string scaled = "@ m.safetensors|t layers.0.experts.w3 F8_E4M3 1 2 4|t layers.0.experts.w2 F8_E4M3 1 4 2|";
    add(scaled + "t layers.0.experts.w3.weight_scale F32 1 1 1|t layers.0.experts.w2.weight_scale F32 1 1 1|" + config, {
        "}", ", \"quantization_config\": {\"config_groups\": {\"group_0\": {\"weights\": {\"block_structure\": [128, 128]}}}}}",
        ", \"quantization_config\": {\"quant_method\": \"fp8\", \"weight_block_size\": [64, 64]}}",
        ", \"quantization_config\": {\"config_groups\": {\"group_0\": {}}}}",
        ", \"quantization_config\": {\"format\": \"nvfp4-pack-quantized\"}}",
        ", \"quantization_config\": {\"quantized_layers\": {\"layers.0.experts\": {\"quant_algo\": \"FP8\"}}}}",
    });
    add(config + "}|" + scaled, {
        "t layers.0.experts.w3.scale_inv F32 1 1 1|t layers.0.experts.w2.scale_inv F32 1 1 1",
        "t layers.0.experts.w3.scale_inv F32|t layers.0.experts.w2.scale_inv F32 1 1 1", "t layers.0.experts.w3.weight_scale_2 F32",
    });
    add("@ m.safetensors|t a F16 1|@ config.json|", {"{\"num_experts\": 2}", "{\"num_experts\": 1}", "{"});
}

void add_corners(const auto& add) {
    add("@ m.", {"pt|x", "pth|x", "ckpt|x", "onnx|x", "h5|x", "msgpack|x", "npz|x", "bin.index.json|x", "txt|AAAA|? file m.txt"});
    add("@ a.safetensors|t a I8 4|@ model.safetensors.index.json|", {
        "{\"metadata\": {\"total_size\": 65}, \"weight_map\": {\"a\": \"a.safetensors\"}}|? sizes_only",
        "{\"weight_map\" {}}", "{\"weight_map\": {\"a|\": \"a\"}}", "{\"weight_map\": {\"a\": {}}}", "{\"weight_map\": [true, false, null, nothing]}",
        "{\"metadata\": {\"weight_map\": {\"b\": \"b.safetensors\"}}}", "{\"weight_map\": {\"a\": \"a.safetensors\"}} x",
    });
    add("@ m.safetensors|t ", {"a.experts.0.w1 I8 1", "abcdef0.experts.0.w3 I8 1", "a.e I8 1", "layers.0.experts.0.w3 I8 1|t layers.1.experts.0.w1 I8 1"});
    add("@ config.json|{\"hidden_size\": 32, \"intermediate_size\": 32, \"num_experts\": 1", {
        "}|@ m.safetensors|t layers.0.experts.0.w1 F16 32 32|t layers.1.experts.0.w3 F16 32 32",
        ", \"quantization_config\": {\"quant_method\": \"mxfp4\"}}|@ m.safetensors|t layers.0.experts.w3 U8 1 32 16|t layers.0.experts.w3.scales U8 1 32 1|t layers.0.experts.w2 U8 1 32 16|t layers.0.experts.w2.scales U8 1 32 1",
        ", \"quantization_config\": {\"quant_method\": \"mxfp4\"}}|@ hf_quant_config.json|{|@ m.safetensors|t layers.0.experts.w3.blocks U8 1 32 16|t layers.0.experts.w3.scales U8 1 32 1|t layers.0.experts.w2.blocks U8 1 32 16|t layers.0.experts.w2.scales U8 1 32 1",
    });
    add("@ m.gguf|k general.architecture m|k m.expert_count 2|k m.block_count 2|t blk.1.ffn_down_exps.weight I8 3 5 2|t blk.1.ffn_up_exps.weight I8 5 3 2|t blk.0.ffn_down_exps.weight I8 3 5 2|", {
        "t blk.0.ffn_gate_up_exps.weight I8 5 6 2", "t blk.0.ffn_up_exps.weight I8 5 3 2|t blk.0.ffn_gate_exps.weight I8 5 3 2",
    });
}

void add_file_edges(const auto& add) {
    add("", {
        "@ a.gguf|GGUF|@ b.gguf|GGUF123|@ c.gguf", "@ a.gguf|GGUF\3|z 5", "@ a.gguf|GGUF|@ b.gguf", "@ m.gguf|t a I8 1|z 62", "@ m.gguf|t a I8 32|z 31", "@ m.gguf|t a I8 32|z 32",
         "@ m.gguf|t a I8 2 3 5 7",
        "@ m.gguf|k general.alignment x", "@ m.gguf|k split.count 1", "@ m.gguf|k split.count 0", "@ m-00001-of-99999.gguf", "@ m-000001-of-000002.gguf", "@ m.gguf|@ ._m.gguf|x",
        "@ m.gguf|@ b.gguf|k general.type a", "@ m.gguf|@ b.gguf|k general.type z", "@ m.gguf|@ d/n.gguf|? with d",
        "@ a.safetensors|z 22|@ m.gguf|? sizes_only", "@ a.safetensors|z 21|@ m.gguf|? sizes_only",
        "@ m.safetensors|@ .d/a.gguf|@ d/e/b.gguf|@ d/c.gguf|@ d/.e.gguf|@ e/c.gguf",
        "@ m.safetensors|t a F4 9007199254740990|t b F16 1", "@ m.safetensors|t a F4 9007199254740990|t b F16 2", "@ m.safetensors|t a F16 1|t b U8 1|t c F16 1",
        "@ m.gguf|k general.architecture m|k m.block_count 3|k m.nextn_predict_layers 1|t blk.1.a I8 1", "@ m.gguf|k general.architecture m|k m.block_count 3|t blk.10.a I8 1|t blk.01.a I8 1",
        "@ m.gguf|k general.architecture nemotron_h|k nemotron_h.block_count 1|k nemotron_h.expert_count 2|k nemotron_h.leading_dense_block_count 1|t blk.0.a I8 1",
        "@ b-1-of-3.safetensors|@ b-2-of-3.safetensors|@ b-3-of-3.safetensors|@ c.safetensors|@ d-1-of-2.txt|x|@ model.safetensors.index.json|{\"weight_map\": {\"a\": \"a.safetensors\"}}",
        "@ model.safetensors|@ a.safetensors/b|@ model.safetensors.index.json|{\"weight_map\": {\"a\": \"a.safetensors\"}}",
        "@ model.safetensors.index.json|{|\"a\": 1,|\"b\": a_word_of_over_twenty_letters}", "@ model.safetensors.index.json|{} // note",
        "@ m.safetensors|@ d/p.gguf|version https://git-lfs|size 2048|@ d/q.gguf/a|@ d/r.txt|x",
        "@ m.fp16.txt|x|@ m.fp16.safetensors|? variant fp16",
        "@ a.safetensors|t a I8 1|@ b.safetensors|t b I8 1|@ c.safetensors|t c I8 1|@ model.safetensors.index.json|{\"weight_map\": {\"a\": \"a.safetensors\", \"b\": \"b.safetensors\"}}|@ a.safetensors.index.json|{\"weight_map\": {\"a\": \"a.safetensors\"}}|? file a.safetensors",
        "@ a.safetensors|t a I8 1|@ a.safetensors.index.json|{}|@ z.safetensors.index.json|{\"weight_map\": {\"a\": \"a.safetensors\", \"b\": \"b.safetensors\"}}|@ n.safetensors.index.json|{\"weight_map\": {\"a\": \"a.safetensors\"}}|@ b.safetensors.index.json|{\"weight_map\": {\"a\": \"a.safetensors\", \"c\": \"c.safetensors\"}}|? file a.safetensors",
        "@ a.safetensors|@ a.safetensors.index.json|{}|@ b.safetensors.index.json|{\"weight_map\": {\"a\": \"a.safetensors\"}}|@ c.safetensors.index.json|{\"weight_map\": {\"a\": \"a.safetensors\", \"b\": \"b\"}}",
        "@ a.safetensors|@ x.safetensors.index.json|{}|? file x.safetensors.index.json",
        "@ snapshots/a/m.gguf|@ snapshots/b/m.gguf|t a I8 1|@ refs/main|b", "@ snapshots/a/m.gguf|@ refs/main|c",
    });
    add("@ a/m.safetensors|@ model_index.json|{\"a\": [\"x\", \"Model\"], \"_b\": [\"x\", \"Model\"], \"b\": [\"x\", \"Tokenizer\"]}|@ b/", {
        "m.bin|x", "model.safetensors.index.json|{}",
    });
    add("@ a.safetensors|t a I8 4|@ model.safetensors.index.json|{\"weight_map\": {\"a\": \"a.safetensors\"}, ", {
        "\"metadata\": {\"total_size\": 0.0}}", "\"metadata\": {\"total_size\": -0.5}}", "\"metadata\": {\"total_size\": 1.8446744073709552e19}}",
        "\"metadata\": {\"total_size\": 66}}|? sizes_only", "\"a\": {\"total_size\": 1}, \"z\": {\"total_size\": 1}}", "\"b\": \"weight_map\"}",
        "\"b\": [1, 2,]}", "\"b\": [1 2]}", "\"b\": 1e999}", "\"b\": \"\\x\"}", "\"b\": \"", "# note|}", "\"b\": [{}, [], true, false, null, -1.5e+3 1]}",
    });
    add("? table t.json|@ t.json|{\"layer_table\": 1, \"experts\": 1, \"layer_count\": 1, \"intermediate\": 1, \"hidden\": 1, \"layers\": [{\"up\": 0, ", {
        "\"a\": 0}]}", "\"down\": 0, \"e\": 0}]}", "\"down\": 0, \"z\": 0}]}", "\"down\": -1}]}", "\"down\": \"\"}]}", "\"down\": 0}]}|? with a",
        "\"down\": 0}]}|? variant a", "\"down\": 0}]}|? bank_format 0",
    });
}

void add_expert_edges(const auto& add) {
    const std::string config = "@ config.json|{\"hidden_size\": 4, \"intermediate_size\": 2, \"num_experts\": 2}|@ m.safetensors|";
    add(config + "t layers.0.experts.0.w2 F16 4 2|t layers.0.experts.1.w2 F16 4 2|t layers.0.experts.0.w3 F16 2 4|t layers.0.experts.", {
        "0.w3.weight F16 2 4", "1.w3 BF16 2 4", "1.w3 BF16 4 2", "1.w3 F16 2 5", "1.w3 F32 2 22|? bank_format 0", "1.w3 F32 45|? bank_format 0",
        "2.w3 F32 2 4|? bank_format 0", "1.w3 F16 2 4|t layers.0.experts.0.w13 F16 4 4|t layers.0.experts.0.w1 F16 2 4", "1.w3 F16 2 4|? bank_format 2",
        "1.w3 F16 2 4|t layers.0.experts.other F16 1|t layers.0.experts.another F16 1",
    });
    add(config + "t layers.0.experts.w2 F16 2 4 2|t layers.0.experts.", {
        "w3 F16 3 2 4", "w3 F16 1 2 4", "w3 F16 2 4", "w3 F32 2 2 22|? bank_format 0", "w3 F32 2 45|? bank_format 0", "w1 F16 2 2 4", "w13 F16 2 4 4|t layers.0.experts.w1 F16 2 2 4",
    });
    const std::string packed = "t layers.0.experts.0.w#.blocks U8 32 16|t layers.0.experts.1.w#.blocks U8 32 16|t layers.0.experts.0.w#.scales U8 32 1|";
    std::string both = "@ config.json|{\"hidden_size\": 32, \"intermediate_size\": 32, \"num_experts\": 2}|@ m.safetensors|";
    for (const char projection : {'2', '3'}) std::ranges::replace_copy(packed, std::back_inserter(both), '#', projection);
    add(both + "t layers.0.experts.1.w2.scales U8 32 1|t layers.0.experts.1.w3.scales ", {
        "U8 32 1", "F32 32 1", "U8 32 1|t layers.0.experts.0.w2.bias F32 32|t layers.0.experts.1.w2.bias F32 32",
    });
    add("@ config.json|{\"hidden_size\": 32, \"intermediate_size\": 32, \"num_experts\": 1, \"expert_dtype\": \"fp4\"}|@ m.safetensors|t layers.0.experts.w2 F4 1 32 32|t layers.0.experts.w3 F4 1 32 32|t layers.0.experts.w2.scale U8 1 32 1|t layers.0.experts.w3.", {
        "scale U8 1 32 1", "scale_inv U8 1 32 1",
    });
    add("@ m.gguf|k general.architecture m|k m.expert_count 2|k m.block_count 3|t blk.0.a I8 1|t blk.1.a I8 1|t blk.2.ffn_down_exps.weight I8 3 5 2|t blk.2.ffn_up_exps.weight I8 5 3 2|k m.expert_feed_forward_length ", {
        "9 9", "9 9 3",
    });
    add("? sizes_only|@ a|z 99|@ model.safetensors.index.json|{\"weight_map\": {\"layers.0.experts.w3\": \"a\", \"layers.0.experts.w2\": \"a\"}}|@ config.json|{\"hidden_size\": 16777216, \"intermediate_size\": 1, \"num_experts\": 1", {
        "}", ", \"torch_dtype\": \"float16\"}", ", \"dtype\": \"float32\", \"torch_dtype\": \"float16\"}", ", \"dtype\": \"float16\", \"quantization_config\": {\"quant_method\": \"q4_0\"}}",
        ", \"dtype\": \"float16\", \"hidden_act\": \"gelu\"}", ", \"dtype\": \"float16\", \"hidden_act\": \"swish\"}", ", \"dtype\": \"float16\", \"intermediate_size\": 0}",
    });
    add("@ m.gguf|k general.architecture m|k m.expert_count 2|t blk.0.ffn_norm.weight I8 1|k m.block_count ", {
        "1", "16384", "2|t blk.1.ffn_up.weight I8 1|k m.leading_dense_block_count 2", "1|t blk.0.ffn_up.0.weight I8 1", "1|t blk.0.ffn_gate.0.weight I8 1",
        "1|t blk.0.ffn_down.0.weight I8 1", "1|t blk.0.ffn_up.x.weight I8 1|t blk.0.ffn_up.0.bias I8 1|t blk.0.ffn_up.0.zero I8 1|t blk.0.ffn_up.0.weight.a I8 1|t blk.0.a.0.weight I8 1|t enc.1.a I8 1|t blk.1 I8 1|t blk.x.a I8 1",
        "1|t blk.0.ffn_down_exps.weight I8 0 5 2|t blk.0.ffn_up_exps.weight I8 5 0 2",
    });
}

void add_cache_edges(const auto& add) {
    const std::string llama = "@ m.gguf|t a I8 1|k general.architecture llama|k llama.embedding_length 32|k llama.attention.head_count 1|k llama.block_count ";
    add("? context 1|" + llama, {
        "16384", "16385", "2|k llama.attention.head_count_kv 1 4294967296", "1|k llama.attention.head_count_kv 4294967295|k llama.attention.key_length 4294967295",
        "1|k llama.attention.key_length 0", "1|k llama.attention.value_length 0", "1|? parallel 257", "1|? cache_bytes 9007199254740991",
        "1|? context 65536|? parallel 2|? by_sequence|? device 1080100000|? host 9000000000",
    });
    const std::string sizes = "\"num_hidden_layers\": 1, \"hidden_size\": 64, \"num_attention_heads\": 2, \"num_key_value_heads\": 1";
    add("? context 1|@ m.safetensors|@ config.json|{\"text_config\": {\"model_type\": \"qwen3\", " + sizes, {
        "}, \"head_dim\": null}", ", \"head_dim\": null}, \"head_dim\": 8}",
    });
    add("? context 16384|@ m.safetensors|@ config.json|{" + sizes + ", \"model_type\": ", {
        "\"llama4_text\", \"layer_types\": [\"full_attention\"]}", "\"llama4_text\", \"layer_types\": [\"chunked_attention\"], \"no_rope_layers\": [0]}",
        "\"llama4_text\", \"no_rope_layers\": [0]}", "\"llama4_text\", \"no_rope_layers\": [0, 1]}", "\"llama4_text\"}",
        "\"gemma3_text\"}", "\"gemma3_text\"}|? ubatch 513", "\"gemma3_text\", \"sliding_window_pattern\": 2}", "\"gemma3_text\", \"num_attention_heads\": null, \"head_dim\": null}",
        "\"gemma4_text\", \"layer_types\": [\"sliding_attention\"], \"global_head_dim\": 1, \"sliding_window\": 1}",
        "\"gemma4_text\", \"layer_types\": [\"full_attention\", \"full_attention\"]}", "\"llama\", \"head_dim\": 1}",
        "\"nemotron_h\", \"num_hidden_layers\": null, \"hybrid_override_pattern\": \"*M-\", \"layer_types\": [\"odd\"], \"attention_head_dim\": 3, \"mamba_num_heads\": 1, \"mamba_head_dim\": 8, \"conv_kernel\": 2, \"mamba_d_conv\": 9, \"state_size\": 8, \"ssm_state_size\": 99, \"mamba_d_state\": 999, \"n_groups\": 1, \"mamba_n_groups\": 9}",
        "\"lfm2\", \"conv_L_cache\": 3, \"layer_types\": [\"conv\"], \"full_attn_idxs\": [0]}", "\"llama\", \"attention_head_dim\": 3}",
        "\"lfm2\", \"conv_L_cache\": 3, \"layer_types\": [\"full_attention\"], \"attention_head_dim\": 3}",
    });
    add("? context 1|@ m.safetensors|@ config.json|{" + sizes + ", \"model_type\": ", {
        "\"llama\"}|@ a/b.safetensors|? with_folder a", "\"llama\"}|@ b.safetensors|? file m.safetensors|? with b.safetensors",
        "\"llama\", \"head_dim\": 4294967295}", "\"qwen3\", \"head_dim\": null}", "\"qwen3\", \"head_dim\": null, \"num_attention_heads\": 0}",
        "\"gemma3_text\", \"use_bidirectional_attention\": true}", "\"gemma3_text\", \"use_bidirectional_attention\": false}",
        "\"gemma3_text\", \"use_bidirectional_attention\": 1}", "\"gemma4_text\", \"use_bidirectional_attention\": \"all\"}",
        "\"gemma4_text\", \"use_bidirectional_attention\": \"vision\", \"layer_types\": [\"full_attention\"], \"global_head_dim\": 1, \"sliding_window\": 1}",
        "\"llama\", \"use_bidirectional_attention\": true}",
        "\"qwen3_next\", \"layer_types\": [\"full_attention\"], \"full_attention_interval\": 0}",
        "\"qwen3_next\", \"layer_types\": [\"linear_attention\", \"full_attention\"]}",
        "\"llama4_text\", \"no_rope_layers\": [true]}", "\"llama4_text\", \"layer_types\": [\"odd\"]}",
    });
}

// Each of the keys in turn takes each of the values. An empty one leaves it out.
void add_spoilt(const auto& add, const std::string& start, std::string_view keys, Rows values, const auto& written) {
    const std::vector<std::string_view> all = split(keys, ',');
    for (const std::string_view spoilt : all) {
        for (const std::string_view value : values) {
            std::string text = start;
            for (const std::string_view key : all) {
                const std::string_view name = key.substr(0, key.find(' '));
                if (key != spoilt || !value.empty()) text += written(name, key == spoilt ? value : key.substr(name.size() + 1));
            }
            add(text, {""});
        }
    }
}

void add_cache_keys(const auto& add) {
    const auto model = [&add](std::string_view architecture, std::string_view sound, std::string_view keys, Rows values) {
        const auto key = [architecture](std::string_view name, std::string_view value) { return fmt::format("|k {}.{} {}", architecture, name, value); };
        std::string start = fmt::format("? context 0|@ m.gguf|t a I8 1|k general.architecture {}", architecture);
        for (const std::string_view each : split(sound, ',')) start += fmt::format("|k {}.{}", architecture, each);
        add_spoilt(add, start, keys, values, key);
    };
    const std::string plain = "block_count 2,context_length 512,embedding_length 64,attention.head_count 2";
    model("llama", "", plain + ",attention.head_count_kv 1", {"", "x", "0", "1 1 1", "4294967295", "4294967296"});
    model("gemma4", plain, "attention.sliding_window 8,attention.sliding_window_pattern 1 0,attention.shared_kv_layers 1,attention.key_length_swa 32,attention.value_length_swa 32", {"", "2", "x"});
    model("gemma3", plain, "attention.sliding_window 8,attention.sliding_window_pattern 2,attention.key_length 32,attention.value_length 32", {"x"});
    model("deepseek2", plain, "attention.key_length_mla 8,attention.value_length_mla 8", {"", "x"});
    model("qwen35", plain, "full_attention_interval 2,ssm.conv_kernel 4,ssm.inner_size 4294967295,ssm.state_size 8,ssm.group_count 1", {"", "0", "4294967295"});
    model("nemotron_h", plain, "feed_forward_length 0 1", {"x"});
    model("kimi-linear", plain + ",attention.head_count_kv 0 1,ssm.conv_kernel 4", "kda.head_dim 8", {"", "4294967295"});
    model("rwkv7", "block_count 1,context_length 512", "embedding_length 64,token_shift_count 2,wkv.head_size 8", {"", "x"});
    add("@ m.gguf|t a I8 1|k general.architecture llama|k llama.block_count 1|k llama.embedding_length 32|k llama.attention.head_count 1|", {
        "? context 1|? parallel 0", "? context 1|? parallel 256", "? context 1|? ubatch 0", "? context 1|? ubatch 4294967295", "? context 1|? ubatch 4294967296",
        "? context 4294967040", "? context 4294967041", "? context 1|? type_k none", "? context 256|? grow 1|? device 2000000000",
        "? cache_bytes 1|? grow 1", "? grow 1", "? context 512|? grow 1", "? context 1|? parallel 2|? grow 2", "? context 4294967040|? grow 2|? device 4000000000000", "k llama.context_length 4294967295|? context 256|? parallel 2|? grow 1|? device 4000000000000",
        "? context 1|@ a.gguf|k general.type adapter|? with a.gguf|? file m.gguf", "? context 1|@ a.gguf|k general.architecture clip|? with a.gguf|? file m.gguf",
        "? context 1|@ a.gguf|k general.type 1|? with a.gguf|? file m.gguf", "? context 1|@ a.gguf|k general.architecture 1|? with a.gguf|? file m.gguf",
        "? context 1|@ a.gguf|? with a.gguf|? file m.gguf", "? context 1|@ d/m.safetensors|? with_folder d|? file m.gguf",
        "? context 1|@ d/m.safetensors|@ d/config.json|{}|? with_folder d|? file m.gguf",
    });
    add("? context 1|@ ", {
        "m.safetensors", "m.safetensors|@ config.json|{", "model_index.json|{\"a\": [\"x\", \"Model\"]}|@ a/m.safetensors",
        "t.json|{\"layer_table\": 1, \"hidden\": 1, \"intermediate\": 1, \"experts\": 1, \"layer_count\": 1, \"layers\": [{\"up\": 0, \"down\": 0}]}|? table t.json",
    });
}

void add_cache_configs(const auto& add) {
    const auto model = [&add](std::string_view type, std::string_view sound, std::string_view keys, Rows values) {
        const auto field = [](std::string_view name, std::string_view value) { return fmt::format(", \"{}\": {}", name, value); };
        std::string start = fmt::format("? context 0|@ m.safetensors|@ config.json|{{\"model_type\": \"{}\"", type);
        for (const std::string_view each : split(sound, ',')) start += field(each.substr(0, each.find(' ')), each.substr(each.find(' ') + 1));
        add_spoilt([&add](const std::string& text, Rows) { add(text, {"}"}); }, start, keys, values, field);
    };
    const std::string sizes = "num_hidden_layers 1,hidden_size 64,max_position_embeddings 512";
    const std::string plain = sizes + ",num_attention_heads 2,num_key_value_heads 1";
    model("qwen3", "", plain + ",head_dim 32", {"", "true", "4294967296"});
    model("llama", sizes + ",num_attention_heads 2", "per_layer_config 1", {"{\"0\": {}}", "{}"});
    model("gemma3_text", "num_hidden_layers 6,hidden_size 64", "sliding_window_pattern 6", {"", "true"});
    model("gemma4_text", plain + ",sliding_window 8", "layer_types [\"full_attention\"],global_head_dim 64,num_global_key_value_heads 2,num_kv_shared_layers 0", {"", "true"});
    model("deepseek_v3", plain, "kv_lora_rank 32,qk_rope_head_dim 32,qk_nope_head_dim 8,v_head_dim 8", {""});
    model("qwen3_next", plain, "full_attention_interval 4,linear_value_head_dim 8,linear_num_value_heads 2,linear_conv_kernel_dim 4,linear_key_head_dim 8,linear_num_key_heads 1", {"true", "0"});
    model("qwen3_next", plain, "layer_types 1", {"[\"full_attention\"]"});
    model("nemotron_h", plain, "hybrid_override_pattern \"M\",mamba_num_heads 2,mamba_head_dim 8,conv_kernel 4,ssm_state_size 8,n_groups 1", {"", "\"?\""});
    model("mamba", "num_hidden_layers 1,hidden_size 64,conv_kernel 4,state_size 8", "intermediate_size 2", {"", "true"});
    model("falcon_h1", plain, "mamba_expand 2,mamba_d_ssm null", {"", "true"});
    model("cohere", plain, "model_max_length 256", {"", "256", "true"});
    model("llama4_text", plain, "no_rope_layers 1", {"", "[0]", "[1]"});
    model("lfm2", plain + ",conv_L_cache 3", "full_attn_idxs 1", {"", "[0]", "[1]"});
    model("granitemoehybrid", plain, "layer_types 1", {"1"});
}
// clang-format on

}  // namespace

std::vector<std::string> sketch_seeds() {
    std::vector<std::string> seeds;
    const auto add = [&seeds](const std::string& start, Rows rows) {
        for (const std::string_view row : rows)
            std::ranges::replace(seeds.emplace_back(start + std::string(row)), '|', '\n');
    };
    add_folders(add);
    add_gguf_experts(add);
    add_stored_experts(add);
    add_corners(add);
    add_file_edges(add);
    add_expert_edges(add);
    add_cache_edges(add);
    add_cache_keys(add);
    add_cache_configs(add);
    return seeds;
}

}  // namespace loadproof::fuzz
