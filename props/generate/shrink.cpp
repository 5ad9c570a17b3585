#include "generate/shrink.hpp"

#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "case/model_facts.hpp"
#include "case/published.hpp"
#include "case_file/case_schema.hpp"

namespace loadproof::cases {
namespace {

using Steps = std::vector<Simplification>;

// A fault that needs more shards, tensors or layers than this is about their number, and each try is slow.
constexpr std::size_t most_items_one_by_one = 32;

// Collects steps that change one part of a case, which `locate` finds.
template <class Part>
class Editor {
public:
    Editor(Steps& steps, const Part& part, std::function<Part&(Case&)> locate)
        : steps_(&steps), part_(&part), locate_(std::move(locate)) {}

    [[nodiscard]] const Part& part() const { return *part_; }

    void add(std::function<void(Part&)> edit) const {
        steps_->emplace_back([locate = locate_, edit = std::move(edit)](Case& example) { edit(locate(example)); });
    }

    // Takes each field that a case file may leave out toward its default, so that a new field shrinks unasked.
    void reset_fields(std::initializer_list<std::string_view> except = {}) const {
        for_each_field<Part>([&](const auto& field) {
            if (field.is_required || std::ranges::count(except, field.name) > 0) return;
            const auto plainest = Part{}.*field.member;
            set(field.member, plainest);
            if constexpr (std::same_as<decltype(plainest), const std::uint64_t>) {
                if (plainest <= 1) lower(field.member, {plainest + 1});
            }
        });
    }

    template <class Field>
    void set(Field Part::* field, const std::type_identity_t<Field>& value) const {
        if (part_->*field != value) add([field, value](Part& part) { part.*field = value; });
    }

    void lower(std::uint64_t Part::* field, std::initializer_list<std::uint64_t> values) const {
        for (const std::uint64_t value : values) {
            if (value < part_->*field) set(field, value);
        }
        if (part_->*field / 2 > *std::rbegin(values)) set(field, part_->*field / 2);
    }

    template <class Inner>
    [[nodiscard]] Editor<Inner> inside(Inner Part::* field) const {
        return {*steps_, part_->*field, [locate = locate_, field](Case& c) -> Inner& { return locate(c).*field; }};
    }

    template <class Item>
    [[nodiscard]] Editor<Item> inside(std::vector<Item> Part::* list, std::size_t i) const {
        return {*steps_, (part_->*list)[i],
                [locate = locate_, list, i](Case& c) -> Item& { return (locate(c).*list)[i]; }};
    }

    template <class Inner>
    [[nodiscard]] Editor<Inner> inside(std::optional<Inner> Part::* field) const {
        return {*steps_, *(part_->*field),
                [locate = locate_, field](Case& c) -> Inner& { return (locate(c).*field).value(); }};
    }

    // Removes runs of a list, from all of it down to single items. `mend` then sees the case and the run.
    template <class Item, class Mend>
    void drop_runs(std::vector<Item> Part::* list, const Mend& mend) const {
        const std::size_t size = (part_->*list).size();
        for (std::size_t length = size; length > 0; length = length == 1 ? 0 : (length + 1) / 2) {
            // Of a long list's short runs, only the first and the last are tried. The others come once it is shorter.
            const bool has_many_runs = size / length > 16;
            for (std::size_t first = 0; first < size; first += length) {
                if (has_many_runs && first > 0 && first + length < size) continue;
                steps_->emplace_back([=, locate = locate_, end = std::min(first + length, size)](Case& example) {
                    std::vector<Item>& items = locate(example).*list;
                    items.erase(items.begin() + static_cast<std::ptrdiff_t>(first),
                                items.begin() + static_cast<std::ptrdiff_t>(end));
                    mend(example, first, end);
                });
            }
        }
    }

    template <class Item>
    void drop_runs(std::vector<Item> Part::* list) const {
        drop_runs(list, [](Case&, std::size_t, std::size_t) {});
    }

private:
    Steps* steps_;
    const Part* part_;
    std::function<Part&(Case&)> locate_;
};

void keep_damage_aimed(Case& example, std::size_t first, std::size_t end) {
    if (!example.damage || example.damage->facts().scope == Scope::part || example.damage->target < first) return;
    std::uint64_t& target = example.damage->target;
    target = target >= end ? target - (end - first) : 0;
}

void simplify(const Editor<Tensor>& tensor, const std::string& plain_name) {
    tensor.add([plain_name](Tensor& it) { it = {.name = plain_name, .shape = {1}}; });
    tensor.reset_fields();
    tensor.set(&Tensor::shape, {1});
    tensor.set(&Tensor::dtype, "U8");
    tensor.set(&Tensor::name, plain_name);
    if (const Wide bytes = bytes_of_one_copy(tensor.part()); tensor.part().dtype != "U8" && bytes > 1) {
        tensor.add([bytes](Tensor& it) {
            it.dtype = "U8";
            it.shape = {static_cast<std::uint64_t>(bytes)};
        });
    }
    if (tensor.part().shape.size() > 1)
        tensor.set(&Tensor::shape, {static_cast<std::uint64_t>(element_count(tensor.part()))});
    if (tensor.part().shape.size() != 1) return;
    const std::uint64_t length = tensor.part().shape.front();
    for (const std::uint64_t shorter : {std::uint64_t{4}, std::bit_floor(length), length / 2}) {
        if (shorter > 0 && shorter < length) tensor.set(&Tensor::shape, {shorter});
    }
}

void simplify(const Editor<Shard>& shard, const std::string& stem) {
    shard.drop_runs(&Shard::tensors);
    if (shard.part().tensors.size() > most_items_one_by_one) return;
    shard.reset_fields();
    if (shard.part().storage == Storage::link_chain) shard.set(&Shard::storage, Storage::link);

    const std::string& path = shard.part().path;
    const std::string plain = stem + ".safetensors";
    shard.set(&Shard::path, plain);
    if (is_in_subfolder(shard.part())) {
        shard.set(&Shard::path, "sub/" + plain);
        shard.set(&Shard::path, std::string(base_name(shard.part())));
        shard.set(&Shard::path, "sub/" + std::string(base_name(shard.part())));
    }
    if (const std::size_t dot = path.rfind('.'); dot != std::string::npos && path.substr(dot) != ".safetensors") {
        shard.set(&Shard::path, stem + path.substr(dot));
        shard.set(&Shard::path, path.substr(0, dot) + ".safetensors");
    }
    for (std::size_t i = 0; i < shard.part().tensors.size(); ++i) {
        simplify(shard.inside(&Shard::tensors, i), fmt::format("{}{}", stem, i));
    }
}

std::string shard_stem(std::size_t i) {
    return i < 26 ? std::string(1, static_cast<char>('a' + i)) : fmt::format("s{}-", i);
}

// Names that match one another can only be made plain together.
void make_characters_plain(SafetensorsModel& model) {
    for (Shard& shard : model.shards) {
        if (shard.path.starts_with('.')) shard.path.erase(0, 1);
        if (const std::size_t dot = shard.path.find("/."); dot != std::string::npos) shard.path.erase(dot + 1, 1);
        for (char& c : shard.path) {
            if (std::isalnum(static_cast<unsigned char>(c)) == 0 && !std::string_view("./-_").contains(c)) c = 'x';
        }
    }
}

void simplify(const Editor<StoredExperts>& experts) {
    using T = StoredExperts;
    experts.add([](T& it) { it = {.format = it.format}; });
    experts.set(&T::format, StoredFormat::bf16);
    experts.set(&T::hidden, 128);
    experts.set(&T::intermediate, 128);
    experts.reset_fields();
    experts.lower(&T::experts, {1, 2});
    experts.lower(&T::layers, {1, 2});
}

void simplify(const Editor<Circumstances>& circumstances) {
    circumstances.reset_fields();
    if (!circumstances.part().stack) return;
    const Editor<LayerStack> stack = circumstances.inside(&Circumstances::stack);
    stack.reset_fields();
    if (stack.part().missing) stack.set(&LayerStack::missing, 0);
    stack.lower(&LayerStack::layers, {2});
}

void simplify(const Editor<SafetensorsModel>& model) {
    using Model = SafetensorsModel;
    model.add([](Model& it) { it = {.shards = it.shards}; });
    model.reset_fields();
    simplify(model.inside(&Model::circumstances));
    if (model.part().experts) simplify(model.inside(&Model::experts));
    model.add([](Model& it) {
        for (std::size_t i = 0; i < it.shards.size(); ++i)
            it.shards[i] = {.path = it.shards[i].path, .tensors = {{.name = shard_stem(i) + '0', .shape = {1}}}};
    });
    const auto numbering = numbering_of(model.part().shards);
    model.drop_runs(&Model::shards, [numbering](Case& example, std::size_t first, std::size_t end) {
        keep_damage_aimed(example, first, end);
        if (numbering) number_shards(std::get<Model>(example.model).shards, *numbering);
    });
    model.drop_runs(&Model::strays);
    if (model.part().index == Index::no_weight_map) model.set(&Model::index, Index::absent);

    model.add([](Model& it) {
        for (std::size_t i = 0; i < it.shards.size(); ++i) it.shards[i].path = shard_stem(i) + ".safetensors";
    });
    if (numbering) model.add([](Model& it) { number_shards(it.shards, {}); });
    model.add(make_characters_plain);
    for (std::size_t i = 0; i < std::min(model.part().shards.size(), most_items_one_by_one); ++i)
        simplify(model.inside(&Model::shards, i), shard_stem(i));
    for (std::size_t i = 0; i < model.part().strays.size(); ++i) {
        simplify(model.inside(&Model::strays, i), fmt::format("stray{}", shard_stem(i)));
    }
}

void simplify(const Editor<Layer>& layer) {
    if (layer.part().is_dense()) return;
    layer.set(&Layer::fused, false);
    // F16 is only a stop on the way to F32, for where two types must differ.
    for (const std::string plain : {"F32", "F16"}) {
        const auto make_plain = [plain](std::string& type) {
            if (!type.empty() && type != "F32") type = plain;
        };
        layer.add([make_plain](Layer& it) {
            make_plain(it.gate);
            make_plain(it.up);
        });
        for (const auto role : {&Layer::gate, &Layer::up, &Layer::down}) {
            layer.add([make_plain, role](Layer& it) { make_plain(it.*role); });
        }
    }
}

void simplify(const Editor<Geometry>& geometry) {
    geometry.drop_runs(&Geometry::layers, keep_damage_aimed);
    geometry.lower(&Geometry::experts, {1, 2});
    geometry.add([](Geometry& it) {
        for (Layer& layer : it.layers) layer = {.gate = "F32", .up = "F32", .down = "F32"};
    });
    geometry.add([](Geometry& it) {
        for (Layer& layer : it.layers) layer.gate = layer.gate.empty() ? layer.up : layer.gate;
    });
    for (std::size_t i = 0; i < std::min(geometry.part().layers.size(), most_items_one_by_one); ++i)
        simplify(geometry.inside(&Geometry::layers, i));

    // The plainest payloads are whole slots, so 32 by 32 is plainer than anything smaller.
    const auto& [hidden, intermediate, experts, layers] = geometry.part();
    if (hidden == 32 && intermediate == 32) return;
    geometry.add([](Geometry& it) { it.hidden = it.intermediate = 32; });
    geometry.lower(&Geometry::hidden, {1, 32, 64, 128, 256});
    geometry.lower(&Geometry::intermediate, {1, 32, 64, 128, 256});
}

void simplify(const Editor<GgufModel>& model) {
    using Model = GgufModel;
    model.add([](Model& it) { it = {.geometry = it.geometry}; });
    model.reset_fields();
    simplify(model.inside(&Model::geometry));
}

void simplify(const Editor<TableModel>& model) {
    model.reset_fields();
    if (model.part().spelling == TypeSpelling::mixed) {
        model.set(&TableModel::spelling, TypeSpelling::ids);
        model.set(&TableModel::spelling, TypeSpelling::lower_case);
    }
    simplify(model.inside(&TableModel::geometry));
}

void simplify(const Editor<Decoder>& decoder) {
    using T = Decoder;
    decoder.add([](T& it) { it = {.blocks = {Block{}}, .weight_types = it.weight_types, .body = it.body}; });
    if (decoder.part().body) {
        const Editor<Body> body = decoder.inside(&T::body);
        body.reset_fields({"model_type", "published_as"});
        body.drop_runs(&Body::extras);
        body.lower(&Body::feed_forward, {32});
        body.lower(&Body::vocabulary, {32});
        decoder.add([](T& it) {
            it.architecture = "llama";
            if (!it.body->model_type.empty()) it.body->model_type = "llama";
        });
    }
    decoder.reset_fields();
    decoder.drop_runs(&T::blocks);
    decoder.drop_runs(&T::weight_types);
    decoder.add([](T& it) { it.width = it.key_length = it.value_length = std::nullopt; });
    decoder.add([](T& it) {
        it.heads = it.groups = 1;
        it.state_heads = it.state_width = std::nullopt;
        for (Block& block : it.blocks) block.kv_heads = 1;
    });
    decoder.add([](T& it) {
        it.heads = std::min<std::uint64_t>(it.heads, 2);
        for (Block& block : it.blocks) block.kv_heads = 1;
    });
    decoder.set(&T::architecture, "llama");
    decoder.lower(&T::head_size, {64});
}

void simplify(const Editor<CacheRequest>& asked) {
    using T = CacheRequest;
    asked.add([](T& it) { it = {}; });
    asked.add([](T& it) { it.type_k = it.type_v = T().type_k; });
    asked.reset_fields();
    asked.lower(&T::context, {256, 256 * asked.part().parallel, 8192});
    const std::uint64_t step = 256 * asked.part().parallel;
    if (asked.part().context > step) asked.set(&T::context, asked.part().context / step * step);
}

void simplify(const Editor<Launch>& launch) {
    constexpr std::uint64_t plenty = std::uint64_t{1} << 48U;
    launch.reset_fields({"experts", "device_memory", "host_memory"});
    launch.set(&Launch::experts, Experts::host);  // Which keeps the banks while the model shrinks.

    if (launch.part().pin_budget) launch.set(&Launch::pin_budget, *launch.part().pin_budget / 2);
    launch.set(&Launch::device_memory, plenty);
    launch.set(&Launch::host_memory, plenty);
}

// A fault that needs many bytes need not keep many layers for them.
void trade_layers_for_size(const Editor<Case>& whole) {
    const auto halve = [](Case& it) { it.decoder->blocks.resize((it.decoder->blocks.size() + 1) / 2); };
    whole.add([halve](Case& it) {
        halve(it);
        it.decoder->body->feed_forward *= 2;
        if (auto* gguf = std::get_if<GgufModel>(&it.model); gguf != nullptr && has_experts(gguf->geometry))
            gguf->geometry.intermediate *= 2;
        if (auto* files = std::get_if<SafetensorsModel>(&it.model); files != nullptr && files->experts)
            files->experts->intermediate *= 2;
    });
    whole.add([halve](Case& it) {
        halve(it);
        if (it.request.cache) it.request.cache->context *= 2;
    });
}

// A pipeline, a module or a companion may matter only for lying in a subfolder.
bool has_files_in_other_folders(const Case& example) {
    const SafetensorsModel* model = example.safetensors();
    if (model == nullptr) return false;
    return model->packaging == Packaging::pipeline || model->circumstances.signpost == Signpost::modules ||
           example.request.with_companion;
}

}  // namespace

std::vector<Simplification> simplifications_of(const Case& example) {
    Steps steps;
    const Editor<Case> whole(steps, example, [](Case& it) -> Case& { return it; });
    whole.reset_fields();
    whole.inside(&Case::request).reset_fields();
    if (example.request.named == Named::link) whole.inside(&Case::request).set(&Request::named, Named::last_file);
    if (has_files_in_other_folders(example)) {
        whole.add([](Case& it) {
            it.request = {};
            it.model =
                SafetensorsModel{.shards = {{.path = "sub/a.safetensors", .tensors = {{.name = "a0", .shape = {1}}}}}};
        });
    }
    if (example.decoder) {
        whole.add([](Case& it) {
            it.decoder.reset();
            it.request.cache.reset();
        });
        simplify(whole.inside(&Case::request).inside(&Request::cache));
        simplify(whole.inside(&Case::decoder));
        if (example.body() != nullptr) trade_layers_for_size(whole);
        if (example.body() != nullptr && !example.body()->published_as.empty()) {
            whole.add([](Case& it) {
                Case plainest = plainest_published(it.format());
                it.model = std::move(plainest.model);
                it.decoder = std::move(plainest.decoder);
            });
        }
    }
    if (example.manifest() != nullptr && example.request.cache)
        simplify(whole.inside(&Case::request).inside(&Request::cache));
    if (example.damage) whole.set(&Case::damage, Damage{.kind = example.damage->kind});
    if (example.launch) simplify(whole.inside(&Case::launch));
    if (example.deployment) {
        whole.inside(&Case::deployment).drop_runs(&Deployment::flags);
        whole.inside(&Case::deployment).drop_runs(&Deployment::machine);
    }
    if (example.serving) {
        const Editor<Serving> serving = whole.inside(&Case::serving);
        serving.reset_fields({"gpus"});  // A command may expect so many.
        if (example.serving->gpu_layers > 1U) serving.set(&Serving::gpu_layers, *example.serving->gpu_layers / 2);
    }
    std::visit(
        [&steps]<class Model>(const Model& model) {
            if constexpr (std::same_as<Model, Manifest>) {
                std::ranges::move(simplifications_of_files(model), std::back_inserter(steps));
            } else if constexpr (std::same_as<Model, PhysicalMachine>) {
                steps = simplifications_of(model);
            } else {
                simplify(Editor<Model>(steps, model, [](Case& it) -> Model& { return std::get<Model>(it.model); }));
            }
        },
        example.model);
    return steps;
}

}  // namespace loadproof::cases
