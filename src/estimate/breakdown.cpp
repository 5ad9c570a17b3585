#include "estimate/breakdown.hpp"

namespace loadproof {
namespace {

// Quantisers pack several values into each element of these, and the header does not say how many.
bool may_be_packed(const ElementType& type) {
    return type.name == "U8" || type.name == "I8" || type.name == "I16" || type.name == "I32" || type.name == "U32";
}

bool is_quantisation_scale(std::string_view tensor) {
    return tensor.ends_with("scale_inv") || tensor.ends_with("weight_scale") || tensor.ends_with("input_scale");
}

void add_to(Share& share, const Share& more) {
    share.bytes = (share.bytes + more.bytes).bytes().value();
    const bool is_known = share.parameters && more.parameters && *share.parameters + *more.parameters < Bytes::limit;
    share.parameters = is_known ? std::optional(*share.parameters + *more.parameters) : std::nullopt;
}

}  // namespace

void Breakdown::add(const Checkpoint& checkpoint) {
    // Neighbours mostly have one type and role, so they are added up in runs.
    const ElementType* type = nullptr;
    Role role{};
    bool is_packed = false;
    Share run;
    const auto end_run = [&] {
        if (type == nullptr) return;
        for (Share* sum : {&all, &by_type[type->name], &by_role[role]}) add_to(*sum, run);
        run = {};
    };
    for (const Shard& shard : checkpoint.shards) {
        for (const Tensor& tensor : shard.tensors) {
            if (const Role own = role_of(tensor.name); own != role || tensor.type != type) {
                end_run();
                role = own;
                type = tensor.type;
                is_packed = may_be_packed(*type);
            }
            Share share{.bytes = tensor.bytes};
            if (!is_quantisation_scale(tensor.name))
                share.parameters = is_packed ? std::nullopt : element_count(tensor.shape);
            add_to(run, share);
        }
    }
    end_run();
}

}  // namespace loadproof
