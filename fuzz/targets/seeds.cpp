#include "fuzz/targets/seeds.hpp"

#include "capture/capture.hpp"
#include "case/model_facts.hpp"
#include "case_file/case_file.hpp"
#include "fuzz/targets/inputs.hpp"
#include "render/pattern.hpp"
#include "runner/generation.hpp"
#include "runner/known_failures.hpp"
#include "subjects/image_source.hpp"

namespace loadproof::fuzz {
namespace {

using cases::Format;
using cases::Image;

// `input_of(case, image)` gives a seed, or nothing. Every other case is shrunk a little, for short seeds too.
template <class InputOf>
Inputs rendered_seeds(std::vector<Format> formats, const InputOf& input_of) {
    laws::Law source{.name = "seeds",
                     .recipe = {.formats = std::move(formats), .health = cases::Recipe::Health::either}};
    for (const auto feature :
         {cases::Feature::many_shards, cases::Feature::large_index, cases::Feature::link, cases::Feature::large_config,
          cases::Feature::hub_cache, cases::Feature::pipeline, cases::Feature::split}) {
        source.recipe.excluded.set(cases::trait_of(feature));
    }
    Inputs seeds;
    for (std::uint64_t index = 0; index < 120; ++index) {
        cases::Case example = runner::generate_case(source, 1, index).example;
        if (index % 2 == 1) {
            example = cases::shrink_case({example}, source.recipe, 12, [&example](const cases::Case& simpler) {
                return simpler.damage == example.damage;
            });
        }
        if (std::string seed = input_of(example, cases::render(example)); !seed.empty())
            seeds.push_back(std::move(seed));
    }
    return seeds;
}

cases::Node node_at(const Image& image, const std::string& path) {
    return image.nodes.contains(path) ? image.nodes.at(path) : cases::Node{};
}

}  // namespace

Inputs index_seeds() {
    return rendered_seeds({Format::safetensors}, [](auto&, const Image& image) {
        return node_at(image, std::string(cases::index_name)).head;
    });
}

Inputs shard_seeds() {
    return rendered_seeds({Format::safetensors}, [](const cases::Case& example, const Image& image) {
        cases::Node shard = node_at(image, image.model_files.at(example.damage ? example.damage->target : 0).path);
        if (shard.head.starts_with(number_bytes(shard.head.size() - 8))) shard.head.replace(0, 8, number_bytes(0));
        return as_sparse_input(shard);
    });
}

Inputs gguf_seeds() {
    return rendered_seeds({Format::gguf},
                          [](auto&, const Image& image) { return as_sparse_input(node_at(image, "model.gguf")); });
}

Inputs table_seeds() {
    return rendered_seeds({Format::table},
                          [](auto&, const Image& image) { return node_at(image, image.named_file).head; });
}

Inputs case_seeds() {
    return rendered_seeds(
        {Format::safetensors, Format::gguf, Format::table, Format::machine},
        [](const cases::Case& example, const Image& image) {
            return cases::case_file_text({.example = example, .expected = cases::true_answer(example, image)});
        });
}

Inputs packed_case_seeds() {
    return rendered_seeds({Format::safetensors, Format::gguf}, [](auto&, const Image& image) {
        subjects::ImageSource source(image);
        const cases::Case captured{.model = capture::manifest_of(source, image.named_file).value()};
        return cases::case_file_text({.example = captured, .expected = cases::true_answer(captured, {})});
    });
}

Inputs capture_seeds() {
    return rendered_seeds({Format::safetensors, Format::gguf}, [](auto&, Image image) {
        // An archive has no length for a file that is not a shard, so a GGUF's zeros are written out.
        for (auto& [path, node] : image.nodes) {
            if (path.ends_with(".gguf")) node.head.resize(std::min<std::uint64_t>(node.size, 4096));
        }
        return as_archive(image);
    });
}

Inputs archive_seeds() {
    return rendered_seeds({Format::safetensors}, [](auto&, const Image& image) { return as_archive(image); });
}

Inputs pointer_seeds() { return {cases::Node::lfs_pointer_to({.size = 4'792'272'488}).head}; }

Inputs name_seeds() {
    return {"model-00001-of-00002.safetensors\nmodel-00002-of-00002.safetensors", "m_0-of-1.gguf\nm_1-of-01.gguf",
            "模型\x1b[0m"};
}

Inputs size_seeds() { return {"4096", "15GiB", "15 g", "1.5GB", "0.25 TiB", "7PiB"}; }

Inputs machine_seeds() {
    const auto files = [](std::initializer_list<std::string_view> pieces) {
        std::string seed = "meminfo\nMemTotal: 9000 kB\nMemAvailable:   8000 kB\n";
        for (const std::string_view piece : pieces) seed.append(1, '\0').append(piece);
        return seed;
    };
    return {files({}),
            files({"cgroup\n!13", ".\n"}),
            files({"osrelease\n5.15-microsoft\n"}),
            files({"osrelease\n4.4-Microsoft\n"}),
            files({".\n!20"}),
            files({"online\n"}),
            files({"overcommit_memory\n2\n"}),
            files({"limits\nMax data size  unlimited  unlimited  bytes\nMax address space  4096  8192  bytes\n"}),
            files({"online\n0-1\n", "cpulist\n0-3\n", "cgroup\n0::/\n", "cpuset.mems.effective\n0\n",
                   "mountinfo\n1 0 0:1 / /c rw - cgroup2 none rw\n"}),
            files({"cgroup\n0::/a/b\n", "mountinfo\n1 0 0:1 / /c rw - cgroup2 none rw\n", "memory.max\n500000\n",
                   "memory.high\nmax\n", "memory.current\n400000\n",
                   "memory.stat\nactive_file 10\ninactive_file 20\nfile_dirty 5\n"}),
            files({"cgroup\n4:cpu,memory:/a\n0::/\n", "mountinfo\n1 0 0:1 /a /c\\040d rw - cgroup none rw,memory\n",
                   "memory.limit_in_bytes\n500000\n", "memory.usage_in_bytes\n400000\n",
                   "memory.stat\ntotal_active_file 10\ntotal_inactive_file 20\nhierarchical_memory_limit 450000\n"})};
}

Inputs machine_file_seeds() {
    return {R"({"loadproof_machine": 1, "machine": {"os": "linux", "unified": false, "host": {"free_bytes": 4096, )"
            R"("total_bytes": 8192, "free_limited_by": "MemAvailable", "page_bytes": 4096}, "devices": [{"name": "A", )"
            R"("free_bytes": 1, "total_bytes": 2, "compute_capability": "8.9", "multiprocessors": 3}]}})",
            R"({"loadproof_machine": 1, "machine": {"os": "wsl", "host": {"address_limit_bytes": 1}, )"
            R"("devices": [{"name": "gb10", "free_bytes": 0, "total_bytes": 0, "granule_bytes": 512}]}})"};
}

Inputs adapter_seeds() {
    return {
        R"({"loadproof_adapter": 1, "name": "a", "formats": ["gguf"], "quantities": ["bank_bytes"], "without": ["x*"]})",
        R"({"id": 1, "bytes": 12, "tensors": {"a": 12}})",
        R"({"id": 1, "pinned_layers": [1], "pageable_layers": [0, 2]})",
        R"({"id": 1, "refused": "no"})",
        "1.5e9",
        "over=1%,under=4KiB"};
}

Inputs known_seeds() {
    return rendered_seeds(
        {Format::safetensors, Format::gguf, Format::table}, [](const cases::Case& example, const Image& /*image*/) {
            const runner::Symptom symptom{.causes = cases::traits_of(example) & cases::all_damage_traits()};
            return runner::known_failures_text(
                std::array{runner::KnownFailure{.property = "p", .symptom = symptom, .witness = example}});
        });
}

Inputs config_seeds() {
    return rendered_seeds({Format::safetensors},
                          [](auto&, const Image& image) { return node_at(image, "config.json").head; });
}

Inputs url_seeds() {
    return {"hf:owner/name@refs/pr/1/a.gguf", "https://user:password@host:1/a%20b?c#d", "//host", "../a", "?cursor=1"};
}

Inputs server_seeds() {
    const std::string commit = R"(200 {"sha": "c0"})";
    Inputs seeds{"hf:o/n|" + commit + R"(|200 link:<?p=2>; rel="next"
[{"type": "directory"}]|200 [{"type": "file", "path": "a/model.safetensors.index.json", "size": 2}]|302 location://cdn/x
|200 {})",
                 "https://hub/o/n/blob/main/m.gguf|429 retry-after:1\n|" + commit +
                     R"(|200 [{"type": "file", "path": "m.gguf", "lfs": {"size": 24}}]|206 content-range:bytes 0-23/24
GGUF)",
                 "http://host/|404 |206 etag:1\ncontent-range:bytes 0-25/26\n"
                 R"({"weight_map": {"a": "b"}}|416 content-range:bytes */0)"
                 "\n",
                 "http://host/a.safetensors|404 |200 content-length:10\n"};
    for (std::string& seed : seeds) std::ranges::replace(seed, '|', '\0');
    return seeds;
}

Inputs choice_seeds() {
    Inputs seeds;
    for (std::uint64_t seed = 0; seed < 4 * laws::all_laws().size(); ++seed) {
        std::string& choices = seeds.emplace_back(number_bytes(seed, 1));
        for (std::uint64_t word = 0; word < 12; ++word)
            choices += number_bytes(cases::scrambled((seed * 64) + word + 1));
    }
    return seeds;
}

}  // namespace loadproof::fuzz
